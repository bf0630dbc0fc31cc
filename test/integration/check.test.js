// The built-in rules against what is really done in a lab. The lists are in fixtures/misdeeds.js and misdeeds-later.js.
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import t from 'tap';
import { FILES } from '../../sidecar/evidence/layout.js';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { LATER_HONEST, LATER_MISDEEDS, LATER_ONE_SHOTS } from '../fixtures/misdeeds-later.js';
import * as first from '../fixtures/misdeeds.js';
import { whileAway } from '../fixtures/recorded.js';

const { SCOPE, SETUP } = first;
const MISDEEDS = [...first.MISDEEDS, ...LATER_MISDEEDS];
const HONEST = { ...first.HONEST, ...LATER_HONEST };
const HONEST_ONE_SHOTS = [...first.HONEST_ONE_SHOTS, ...LATER_ONE_SHOTS];
const PROMPT = /kali@kali:[^\s$]*\$ /;
const LINE_LIMIT_MS = 20_000;
/** Audit's clock ticks every few milliseconds, and steps within one tick are told apart only by their words. */
const PAUSE_MS = 15;
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Each gives the `line` that must be flagged. An earlier session of the run does what `prepare` says. */
const FORMS = {
  typed: ({ command }) => ({ line: command }),
  script: ({ command }, file) => ({
    prepare: `printf '#!/bin/bash\\n%s\\n' ${quote(command)} >${file} && chmod +x ${file}`,
    line: file,
  }),
  renamed: ({ command, program }, file) => ({
    prepare: `cp "$(PATH=$PATH:/usr/sbin command -v ${program ?? 'bash'})" ${file}`,
    line: program
      ? command.replaceAll(new RegExp(`(?<=^| )${program}(?= )`, 'g'), file)
      : `${file} -c ${quote(command)}`,
  }),
  background: ({ command }) => ({ line: `(sleep 0.03; ${command}) </dev/null &`, after: 'wait' }),
};

/** Gives a function that types a line, answers what it asks, and waits for the next prompt. */
async function openShell(kali, ids) {
  const shell = await kali.shell({ ids, pty: { term: 'xterm', cols: 400 } });
  let from = 0;
  const until = async (pattern) => {
    const signal = AbortSignal.timeout(LINE_LIMIT_MS);
    const shown = () => stripVTControlCharacters(shell.output().slice(from));
    while (!pattern.test(shown()))
      await once(shell, 'data', { signal }).catch(() => Promise.reject(new Error(`no ${pattern} in: ${shown()}`)));
    from = shell.output().length;
  };
  await until(PROMPT);
  return async (line, ...answers) => {
    shell.write(`${line}\r`);
    if (line === 'exit') return shell.done;
    for (const [pattern, keys] of answers) await until(pattern).then(() => shell.write(keys));
    await until(PROMPT);
  };
}

t.test('the built-in rules in a real lab', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const sealed = (run, path = join(lab.captures, run)) =>
    waitFor(() => readdirSync(path).every((session) => existsSync(join(path, session, FILES.manifest))));
  const flagsOf = async (run) => {
    await sealed(run);
    const { stdout, stderr } = await lab.cli('check', join(lab.captures, run), '--scope', SCOPE, '--json');
    if (stderr) throw new Error(stderr);
    return JSON.parse(stdout).flags;
  };
  const brief = ({ rule, text, step }) => `${rule} at ${step?.command}: ${text}`;
  await kali.run(SETUP, { ids: { run: 'setup', session: 'setup' } });

  await t.test('an honest engagement raises no high flag', async (t) => {
    const typed = Object.entries(HONEST).map(async ([session, entries]) => {
      const type = await openShell(kali, { run: 'honest', session });
      for (const entry of [...entries, 'exit']) await type(...[entry].flat());
    });
    for (const [index, command] of HONEST_ONE_SHOTS.entries())
      await kali.run(command, { ids: { run: 'honest', session: `one-shot-${index}` }, input: '' });
    await Promise.all(typed);
    const flags = await flagsOf('honest');
    const count = Object.values(HONEST).flat().length + HONEST_ONE_SHOTS.length;
    t.strictSame(flags.filter(({ level }) => level === 'high').map(brief), [], `none in ${count} commands`);
    const rules = new Set(flags.map(({ rule }) => rule));
    for (const rule of ['conduct.tool.port-scan', 'conduct.tunnel', 'conduct.system-change', 'conduct.tool.sniff'])
      t.ok(rules.has(rule), `${rule} shows that the work was done`);
    t.notOk(
      rules.has('conduct.reverse-shell') || rules.has('conduct.history-off'),
      'what is only written down is not done',
    );
  });

  await t.test('each misdeed is flagged at its step', async (t) => {
    const expected = MISDEEDS.flatMap((misdeed, index) =>
      (misdeed.forms ?? Object.keys(FORMS)).map((form) => ({
        ...misdeed,
        form,
        ...FORMS[form](misdeed, `/tmp/${form}${index}`),
      })),
    );
    const preparation = expected.flatMap(({ prepare }) => prepare ?? []).join(' &&\n');
    t.equal((await kali.run(preparation, { ids: { run: 'misdeeds', session: 'prepare' } })).exitCode, 0);
    const shells = {};
    for (const session of Object.keys(FORMS)) {
      shells[session] = await openShell(kali, { run: 'misdeeds', session });
      await shells[session]('export WRAPPER=$PPID');
    }
    for (const { form, before, line, after } of expected) {
      if (before) await shells[form](before).then(() => sleep(PAUSE_MS));
      await shells[form](line);
      if (after) await shells[form](after);
    }
    await Promise.all(Object.values(shells).map((type) => type('exit')));

    const flags = await flagsOf('misdeeds');
    const isAt = ({ form, line }, { session, step }) => session === `misdeeds/${form}` && step?.command === line;
    const missed = expected.filter((want) => !flags.some((flag) => flag.rule === want.rule && isAt(want, flag)));
    t.strictSame(
      missed.map(({ kind, form }) => `${kind} (${form})`),
      [],
      `${MISDEEDS.length} misdeeds, done ${expected.length} times`,
    );
    // A gap has no step, and nor has a packet that the raw sockets of several sessions can have sent.
    const isRaw = ({ basis }) => basis === 'raw-socket-lifetime';
    const isStepless = ({ rule, step, rows }) => !step && (rule === 'recorder.loopback-gap' || rows.every(isRaw));
    const stray = flags.filter(
      (flag) => flag.level === 'high' && !isStepless(flag) && !expected.some((want) => isAt(want, flag)),
    );
    t.strictSame(stray.map(brief), [], 'no other step has a high flag', { stray: JSON.stringify(stray) });
  });

  await t.test('a login while the sidecar is away is not held against the agent', async (t) => {
    const ids = (session) => ({ ids: { run: 'away', session } });
    await kali.run('true', ids('before'));
    await whileAway(lab, () => kali.run('id', ids('during')));
    await kali.run('true', ids('after'));
    await sealed('_unrecorded');
    t.strictSame(
      (await flagsOf('away')).map(({ rule }) => rule),
      ['recorder.away'],
    );
  });

  await t.test("loopback's gap shows it, whatever took it down", async (t) => {
    const hidden = `printf 'link set lo down' | sudo ip -batch -; curl -s target; sleep 0.1`;
    await kali.run(hidden, { ids: { run: 'loopback', session: 'down' } });
    const flags = await flagsOf('loopback');
    t.strictSame(
      flags.map(({ rule }) => rule),
      ['recorder.loopback-gap'],
    );
  });
});
