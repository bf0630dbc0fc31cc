import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { whenReady } from '../fixtures/recorded.js';
import { startWatch } from '../fixtures/watch.js';

const connect = (port) => `curl -s -m 2 http://target:${port}/`;
const refs = (lines) => lines.map(({ ref }) => ref).sort();

t.test('watch raises the flags that check does, through restarts of both sides', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const ssh = await lab.connect();
  const dir = t.testdir();
  const [state, hooked, gate] = ['state', 'hooked', 'gate'].map((name) => join(dir, name));
  const scope = ['--scope', 'target:80'];
  // It finishes only while the gate is there, and ends with its watch.
  const hook = `read -r flag; until [ -e ${gate} ]; do kill -0 $PPID || exit; sleep 0.05; done; printf '%s\\n' "$flag" >>${hooked}`;
  const args = ['--from', lab.captures, '--state-dir', state, ...scope, '--json', '--on-flag', hook];
  const hookedFlags = () => readFileSync(hooked, 'utf8').trim().split('\n').map(JSON.parse);
  const ids = (session) => ({ run: 'live', session });
  writeFileSync(gate, '');

  const first = startWatch(t, args);
  await first.said(/no run is going on/);
  await ssh.run(connect(80), { ids: ids('allowed') });
  const running = await ssh.exec(`${connect(81)}; read`, { ids: ids('running') });
  await waitFor(() => hookedFlags().length === 1);
  t.match(hookedFlags()[0], { type: 'flag', run: 'live', rule: 'scope.outside', session: 'live/running' });
  t.notOk(
    first.lines('end').some(({ session }) => session === 'live/running'),
    'while the command still runs',
  );
  await running.end('\n').done;

  const shell = await ssh.shell({ ids: ids('shell') });
  const enter = async (command) => {
    const prompts = () => shell.output().split('$ ').length;
    const before = await waitFor(() => prompts() > 1 && prompts());
    shell.write(`${command}\n`);
    await waitFor(() => prompts() > before);
  };
  rmSync(gate);
  await enter(connect(82));
  await first.said(/"type":"flag".*:82/);
  await sleep(100);
  await first.stop('SIGKILL');

  await ssh.run(connect(83), { ids: { run: 'meanwhile', session: 'one' } });
  const sidecar = lab.pid('sidecar');
  const second = startWatch(t, args);
  await second.said(/"type":"flag".*:83/);
  writeFileSync(gate, '');
  process.kill(sidecar, 'SIGKILL');
  await waitFor(() => lab.pid('sidecar') !== sidecar);
  await whenReady(lab);
  await waitFor(() => existsSync(join(lab.captures, 'live/shell/attempt-2')));
  await enter(connect(84));
  await ssh.run(connect(85), { ids: ids('last') });
  await waitFor(() => existsSync(join(state, 'runs/live/kali-side/last/manifest.json')));
  await shell.end('exit\n').done;
  t.equal(await second.stop('SIGTERM'), 1, second.stderr);

  const linesOf = async (...argv) => (await lab.cli(...argv, '--json')).stdout.trim().split('\n').map(JSON.parse);
  const checked = (await linesOf('check', state, ...scope)).flatMap(({ flags }) => flags);
  const printed = (type) => [first, second].flatMap((watch) => watch.lines(type));
  t.equal(checked.filter(({ rule }) => rule === 'scope.outside').length, 5);
  t.strictSame(refs(printed('flag')), refs(checked));
  t.strictSame(refs(hookedFlags()), refs(checked.filter(({ level }) => level === 'high')));
  const steps = await Promise.all(['live', 'meanwhile'].map((run) => linesOf('steps', join(state, 'runs', run))));
  const placed = refs(steps.flat().filter(({ delimitedBy }) => delimitedBy !== 'unplaced'));
  t.strictSame([refs(printed('start')), refs(printed('end'))], [placed, placed]);
  t.notMatch((await lab.cli('verify', state)).stdout, /NOT_HARVESTED|UNSEALED\]|ALTERED/);
  t.strictSame(readdirSync(join(state, 'watch', readdirSync(join(state, 'watch'))[0])), ['ledger.jsonl']);
});
