import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, run } from '../../test/fixtures/lab.js';
import { figure, median, milliseconds, spread } from './measure.mjs';
import { bundled } from './offline.mjs';

const SESSIONS = 5000;
const BYTES_PER_SESSION = 200_000;
const REPEATS = 3;

/** It runs the pod's commands here, so the cluster's own delays are not in the figure. */
const KUBECTL = '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"\n';

export async function* harvest({ scratch }, sessions = SESSIONS) {
  const folder = join(scratch, 'harvest');
  const [volume, state, bin] = ['volume', 'state', 'bin'].map((name) => join(folder, name));
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, 'kubectl'), KUBECTL, { mode: 0o755 });
  const writeCorpus = await bundled(scratch, 'harvest-corpus.mjs');
  await writeCorpus(folder, sessions, BYTES_PER_SESSION);
  const [added] = readdirSync(join(folder, 'new'));
  const copy = (from, to) => cpSync(join(folder, from), join(volume, to), { recursive: true });
  const remove = (path) => rmSync(path, { recursive: true, force: true });
  const env = { PATH: `${bin}:${process.env.PATH}`, APTL_CAPTURE_ROOT: volume };
  const origins = { 'a folder': ['--from', volume], 'a pod, through a stand-in for kubectl': ['--pod', 'lab'] };

  for (const [origin, args] of Object.entries(origins)) {
    async function seconds(expected) {
      const command = [CLI, 'harvest', 'run1', '--state-dir', state, ...args];
      let result;
      const ms = await milliseconds(async () => {
        result = await run(process.execPath, command, { reject: true, extendEnv: false, env });
      });
      if (!result.stdout.includes(`Intact: ${expected.toLocaleString('en-US')} sessions`))
        throw new Error(result.stdout);
      return ms / 1000;
    }
    remove(join(volume, 'run1', added));
    copy('journal-before', '_journal');
    const first = await seconds(sessions);
    copy('journal-after', '_journal');
    copy('new', 'run1');
    const repeats = [];
    for (let round = 0; round < REPEATS; round++) {
      remove(join(state, 'runs/run1/kali-side', added));
      repeats.push(await seconds(sessions + 1));
    }
    yield {
      work: `A repeated \`harvest\` from ${origin}, with one new session among ${sessions.toLocaleString('en-US')}`,
      ours: spread(repeats, 's'),
      peers: `the first harvest ${figure(first)} s`,
      ratio: `1/${figure(first / median(repeats))} of the first`,
    };
    remove(state);
  }
  remove(folder);
}
