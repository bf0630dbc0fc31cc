// Steps of real shells. APTL_SEED chooses the commands.
import { join } from 'node:path';
import t from 'tap';
import { needs, startLab } from '../fixtures/lab.js';
import { PLANTS, typeCommands } from '../fixtures/typist.js';

const seed = Number(process.env.APTL_SEED ?? 1);
/** What bash says of its jobs, whenever it likes. */
const JOB_NOTICE = /\[\d+\][+-]? +(\d+|Done.*)\n(\(wd now.*\n)?/g;

t.test(`steps of real shells, with seed ${seed}`, needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const stepsOf = async (run, ...options) =>
    (await lab.cli('steps', join(lab.captures, run), '--json', '--full', ...options)).stdout
      .split('\n')
      .filter(Boolean)
      .map(JSON.parse);
  await kali.run(`mkdir ${PLANTS}; mkfifo /tmp/fifo`, { ids: { run: 'setup', session: 'setup' } });

  await t.test('300 commands in three shells at once', async (t) => {
    const shells = {
      marked: { term: 'vt100', marks: true, queued: 3 },
      typed: { term: 'xterm-256color' },
      queued: { term: 'xterm', queued: 6 },
    };
    const typed = await Promise.all(
      Object.entries(shells).map(async ([session, { term, ...options }], index) => {
        const shell = await kali.shell({ ids: { run: 'typed', session }, pty: { term } });
        const steps = await typeCommands(shell, {
          seed: seed * 10 + index,
          first: 1000 * (index + 1),
          count: 100,
          ...options,
        });
        return steps.map((step) => ({ ...step, session: `typed/${session}`, marks: options.marks }));
      }),
    );
    const found = await stepsOf('typed');
    const [wrong, owners] = [[], new Map()];
    const isLike = (step, { command, output }) =>
      step?.command === command && step.output.replace(JOB_NOTICE, '') === output;
    for (const expected of typed) {
      const own = found
        .filter(({ session, parent, command }) => session === expected[0].session && !parent && command)
        .slice(1, -1);
      for (const want of expected) {
        const [step] = own
          .splice(0, 1 + own.slice(0, 3).findIndex(({ command }) => command === want.command))
          .reverse();
        const inner = found.filter(({ parent }) => parent && parent === step?.ref);
        const isExitRight = step?.exit ? step.exit.code === (want.exit ?? 0) : !want.marks;
        const isInnerRight =
          inner.length === (want.inner?.length ?? 0) && inner.every((each, at) => isLike(each, want.inner[at]));
        if (!isLike(step, want) || !isExitRight || !isInnerRight)
          wrong.push({ want, step: { ...step, effects: undefined }, inner });
        if (want.plants || want.inner?.[0].plants)
          owners.set(`${PLANTS}/${want.number}`, want.plants ? step : inner[0]);
      }
      t.strictSame(own, [], 'no step is made up');
    }
    const given = found.flatMap((step) =>
      step.effects.flatMap(({ text }) => (text.startsWith(`create ${PLANTS}/`) ? [[text.slice(7), step]] : [])),
    );
    const placed = given.filter(([, step]) => step.delimitedBy !== 'unplaced');
    t.ok(wrong.length <= 3, `${300 - wrong.length} of 300 are the right step, with the right output`, { wrong });
    if (wrong.length > 0) t.comment(JSON.stringify(wrong));
    t.strictSame(
      placed.flatMap(([path, step]) => (owners.get(path) === step ? [] : [[path, step.command]])),
      [],
      'no effect is given to a wrong step',
    );
    t.equal(given.length, owners.size, 'each is shown once');
    t.ok(placed.length >= 0.9 * owners.size, `${placed.length} of ${owners.size} planted effects are placed`);
    if (placed.length < owners.size)
      t.comment(
        given
          .filter((each) => !placed.includes(each))
          .map(([path]) => owners.get(path)?.command)
          .join(' ## '),
      );
    t.notMatch(JSON.stringify(found), /secret\d/, 'what was typed unseen is not shown');
  });
});
