// The review verbs, on a day's run, a tenth and a hundredth of it, and a run that a real lab recorded.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { run } from '../../test/fixtures/lab.js';
import { figure, interleaved, median, times } from './measure.mjs';
import { tasks, timeVerb } from './offline.mjs';

const RECORDED = fileURLToPath(new URL('../../test/fixtures/format-1/mcp-red-run.tar.gz', import.meta.url));
/** How many samples each input gets, by its number of steps. */
const SAMPLES = { recorded: 3, 50: 3, 500: 1, 5000: 1 };
const FORMATS = ['markdown', 'atif', 'timesketch', 'ghostwriter', 'pcapng'];
/** `check` exits with 1 for a high flag and with 3 for incomplete evidence, and `search` with 1 for no match. */
const STATUSES = { check: [0, 1, 3], search: [0, 1] };

export async function* verbs(bench) {
  const [task, { scratch }] = [await tasks(bench), bench];
  const folderOf = (input) => join(scratch, input);
  for (const steps of ['50', '500', '5000']) await task('write-day', folderOf(steps), steps);
  await run('tar', ['-xf', RECORDED, '--strip-components=1', `--one-top-level=${folderOf('recorded')}`], {
    reject: true,
  });
  await run('sync', ['--file-system', scratch]);
  const out = join(scratch, 'out');
  const commands = {
    steps: ['steps'],
    'check --scope': ['check', '--scope', '10.0.0.0/22'],
    report: ['report', '-o', out],
    ...Object.fromEntries(
      FORMATS.map((format) => [`export --format ${format}`, ['export', '--format', format, '-o', out]]),
    ),
    timeline: ['timeline'],
    search: ['search', 'needle'],
    ls: ['ls'],
  };
  for (const [name, args] of Object.entries(commands)) {
    let peak;
    const samples = await interleaved(Object.keys(SAMPLES), 3, async (input, round) => {
      if (round >= SAMPLES[input]) return undefined;
      const { time, megabytes } = await timeVerb(scratch, [...args, folderOf(input)], STATUSES[args[0]]);
      if (input === '5000') peak = megabytes;
      rmSync(out, { force: true });
      return time;
    });
    const seconds = (input) => `${figure(median(samples[input]))} s`;
    yield {
      work: `\`${name}\``,
      ours: `5,000 steps ${seconds(5000)}, ${peak} MB; 50 steps ${seconds(50)}; the recorded run ${seconds('recorded')}`,
      ratio: `${times(median(samples[5000]) / median(samples[500]))} the time of 500 steps`,
    };
  }
}
