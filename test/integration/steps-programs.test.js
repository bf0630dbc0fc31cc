// Steps where a prompt and an echo do not tell them: pipes, a silent terminal, a remote shell and a job that outlives its session.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { session } from '../fixtures/recorded.js';

/** Without a prompt, only a pause tells one command from the next. */
const PAUSE_MS = 200;
const END_OF_INPUT = '\x04';
const SCRIPT = 'echo a\ntouch /tmp/script\necho b';
const HOST = '127.0.0.7';
const PORTS = { prompting: 4001, silent: 4002, beacon: 4003 };

/** Runs each line of one connection, and writes `prompt` before it. */
const server = (port, prompt = '') => `perl -MIO::Socket::INET -e '$| = 1;
  $listener = IO::Socket::INET->new(Listen => 1, LocalAddr => "${HOST}:${port}") or die; print "listening";
  $peer = $listener->accept; print $peer q(${prompt});
  while (<$peer>) { last if /^exit/; print $peer scalar(qx($_)), q(${prompt}) }'`;

const told = (steps) => steps.map(({ command, output }) => [command, output]);
const created = ({ effects }) => effects.flatMap(({ text }) => /^create (\/tmp\/.*)/.exec(text)?.[1] ?? []);

t.test('steps of programs', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const sessions = [];
  const idsOf = (name) => sessions[sessions.push(session(lab, { name })) - 1].ids;

  async function serve(name, prompt) {
    const channel = await kali.exec(server(PORTS[name], prompt), { ids: idsOf(`${name}-server`) });
    await waitFor(() => channel.output() === 'listening');
    return channel;
  }

  /** Enters each line, and waits until the output ends with its answer. The last line ends the shell. */
  async function enter(name, lines, pty) {
    const shell = await kali.shell({ ids: idsOf(name), pty });
    if (pty !== false) await waitFor(() => shell.output().endsWith('$ '));
    for (const [line, answer] of lines) {
      await sleep(PAUSE_MS);
      const before = shell.output().length;
      shell.write(line === END_OF_INPUT ? line : `${line}\n`);
      if (answer) await waitFor(() => shell.output().slice(before).endsWith(answer));
    }
    await shell.done;
  }

  const call = (name) => `nc ${HOST} ${PORTS[name]}`;
  const job = `nohup bash -c 'read -r _ </tmp/go; echo exit >/dev/tcp/${HOST}/${PORTS.beacon}' >/dev/null 2>&1 &`;
  async function leaveJob() {
    const listener = await serve('beacon');
    await kali.run(`mkfifo /tmp/go; ${job}`, { ids: idsOf('job') });
    await session(lab, { name: 'job' }).sealed();
    await kali.run('echo >/tmp/go', { ids: idsOf('bystander') });
    await listener.done;
  }

  await Promise.all([
    enter(
      'piped',
      [
        ['echo one', 'one\n'],
        ['touch /tmp/piped; echo two', 'two\n'],
        ['for i in 1 2\ndo echo $i\ndone', '2\n'],
        ['exit 3'],
      ],
      false,
    ),
    lab.ssh(undefined, { ids: idsOf('script'), input: `${SCRIPT}\n` }),
    enter('unechoed', [
      ['stty -echo', '$ '],
      ['echo one', '$ '],
      ['touch /tmp/unechoed; echo two', '$ '],
      ['stty echo', '$ '],
      ['echo three', '$ '],
      ['exit'],
    ]),
    ...Object.entries({ prompting: 'far$ ', silent: '' }).map(async ([name, prompt]) => {
      await serve(name, prompt);
      await enter(name, [
        [call(name), prompt],
        ['uname', `Linux\r\n${prompt}`],
        [`touch /tmp/${name}; expr 6 + 1`, `7\r\n${prompt}`],
        ['exit'],
        [END_OF_INPUT, '~$ '],
        ['echo back', '$ '],
        ['exit'],
      ]);
    }),
    leaveJob(),
  ]);
  await Promise.all(sessions.map(({ sealed }) => sealed()));
  await lab.stop();
  const { stdout } = await lab.cli('steps', lab.captures, '--json');
  const all = stdout.trimEnd().split('\n').map(JSON.parse);
  const stepsOf = (name) => all.filter(({ session, command }) => session === `run/${name}` && command);

  t.test('without a terminal, each command that is sent alone is a step', async (t) => {
    const steps = stepsOf('piped');
    t.strictSame(told(steps), [
      ['echo one', 'one\n'],
      ['touch /tmp/piped; echo two', 'two\n'],
      ['for i in 1 2\ndo echo $i\ndone', '1\n2\n'],
      ['exit 3', ''],
    ]);
    t.strictSame(steps.map(created), [[], ['/tmp/piped'], [], []]);
    t.strictSame(new Set(steps.map(({ delimitedBy }) => delimitedBy)), new Set(['input']));
    t.strictSame([steps[0].exit, steps[3].exit.code], [null, 3], "only the shell's own status is known");
  });

  t.test('a script that is piped in at once is one step, since nothing says whose each output is', async (t) => {
    t.strictSame(told(stepsOf('script')), [[SCRIPT, 'a\nb\n']]);
    t.strictSame(stepsOf('script').map(created), [['/tmp/script']]);
    t.notMatch(JSON.stringify(stepsOf('script')), 'run-parts', 'the login scripts are no part of it');
  });

  t.test('commands after stty -echo are steps', async (t) => {
    const steps = stepsOf('unechoed');
    t.strictSame(told(steps), [
      ['stty -echo', ''],
      ['echo one', 'one\n'],
      ['touch /tmp/unechoed; echo two', 'two\n'],
      ['stty echo', ''],
      ['echo three', 'three\n'],
      ['exit', 'logout\n'],
    ]);
    t.strictSame(steps.map(created), [[], [], ['/tmp/unechoed'], [], [], []]);
  });

  for (const [name, delimitedBy] of Object.entries({ prompting: 'prompt', silent: 'input' })) {
    t.test(`lines for a ${name} remote shell are steps under its client, and name its host`, async (t) => {
      const [client, ...rest] = stepsOf(name);
      const [inner, after] = [rest.slice(0, 3), rest.slice(3)];
      t.equal(client.command, call(name));
      t.match(client.effects.find(({ kind }) => kind === 'flow')?.text, `-> ${HOST}:${PORTS[name]}`);
      t.strictSame(told(inner), [
        ['uname', 'Linux\n'],
        [`touch /tmp/${name}; expr 6 + 1`, '7\n'],
        ['exit', ''],
      ]);
      for (const step of inner) {
        t.hasStrict(step, { parent: client.ref, host: HOST, witness: 'terminal', exit: null, delimitedBy });
        t.strictSame(step.effects, []);
      }
      t.strictSame(
        after.map(({ command, parent, host }) => [command, parent, host]),
        ['echo back', 'exit'].map((command) => [command, undefined, undefined]),
        'what follows is local again',
      );
      t.strictSame(stepsOf(`${name}-server`).map(created), [[`/tmp/${name}`]], 'what the server did is its own');
    });
  }

  t.test("a job's connection after its session has ended is a late effect of its one-shot", async (t) => {
    const isBeacon = ({ kind, text }) => kind === 'connection' && text === `connect ${HOST}:${PORTS.beacon}`;
    const [step] = stepsOf('job');
    t.strictSame(
      all.filter(({ effects }) => effects.some(isBeacon)),
      [step],
    );
    t.strictSame(
      step.effects
        .filter(({ late }) => late)
        .map(({ kind }) => kind)
        .filter((kind) => kind !== 'command')
        .sort(),
      ['connection', 'flow'],
    );
    t.ok(step.effects.find(isBeacon).time >= step.end);
  });
});
