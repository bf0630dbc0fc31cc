// Seeded faults under a numbered workload. APTL_FAULTS says how many, and APTL_SEED which.
import { createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { locate } from '../../sidecar/evidence/locate.js';
import { checkPlants } from '../fixtures/faults/check.js';
import { makeDisk } from '../fixtures/faults/disk.js';
import { faultsOf } from '../fixtures/faults/faults.js';
import { collectPlants, nextNumber, PLANT_FUNCTION } from '../fixtures/faults/plants.js';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { pidsIn, session, whenReady } from '../fixtures/recorded.js';

const FAULTS = Number(process.env.APTL_FAULTS ?? 19);
const seed = Number(process.env.APTL_SEED ?? 1);
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const some = (list) => ({ count: list.length, first: list.slice(0, 12) });
const NONE = some([]);

/** Every fault once, in a seeded order, and then again. Each lasts 0.1 to 5 s, as often short as long in ratio. */
function plan(names) {
  const order = fc.sample(fc.shuffledSubarray(names, { minLength: names.length }), { seed, numRuns: FAULTS }).flat();
  const shares = fc.sample(fc.noBias(fc.nat(1000)), { seed, numRuns: FAULTS });
  return shares.map((share, index) => ({ name: order[index], ms: 100 * 50 ** (share / 1000) }));
}

/** One-shots with and without a PTY, a shell that lives through it all, and a pipe that must stay exact. */
async function startWorkload(lab, kali) {
  const [plants, broken] = [[], []];
  let running = true;
  async function oneShots(pty) {
    for (; running; await sleep(150)) {
      const recorded = session(lab);
      const channel = await kali.exec(`${PLANT_FUNCTION}; plant ${nextNumber()}; plant ${nextNumber()}; exit 5`, {
        ...recorded,
        pty,
      });
      collectPlants(channel, recorded, plants);
      const { exitCode, stderr } = await channel.done;
      if (exitCode !== 5) broken.push([recorded.ids.session, exitCode, stderr]);
    }
  }
  const lasting = session(lab, { name: 'lasting' });
  const shell = await kali.exec(`${PLANT_FUNCTION}; while read number; do plant $number; done`, lasting);
  collectPlants(shell, lasting, plants);
  const [pipe, sent] = [await kali.exec('cat', session(lab, { name: 'pipe' })), []];
  const feeding = setInterval(() => {
    shell.write(`${nextNumber()}\n`);
    pipe.write(sent[sent.push(randomBytes(5000)) - 1]);
  }, 150);
  const workers = Promise.all([false, true].map(oneShots));
  return async () => {
    running = false;
    clearInterval(feeding);
    const [{ stdoutBytes }] = await Promise.all([pipe.end().done, shell.end().done, workers]);
    return { plants, broken, isExact: sha256(stdoutBytes) === sha256(Buffer.concat(sent)) };
  };
}

t.test(`${FAULTS} faults, with seed ${seed}`, needs('lab', 'idle-audit', 'mkfs.ext4', 'fsfreeze'), async (t) => {
  const dir = mkdtempSync(join(tmpdir(), 'aptl-faults-'));
  t.teardown(() => (t.passing() ? rmSync(dir, { recursive: true }) : t.comment(`the disks are kept in ${dir}`)));
  const places = Object.fromEntries(['captures', 'state'].map((name) => [name, join(dir, 'lab', name)]));
  const disk = await makeDisk(t, join(dir, 'disk'), '2G', places);
  const env = { APTL_CAPTURE_SPOOL: join(dir, 'spool') };
  const spoolDisk = await makeDisk(t, join(dir, 'spool-disk'), '1G', { spool: env.APTL_CAPTURE_SPOOL });
  const lab = await startLab(t, { dir: join(dir, 'lab'), env });
  const kali = await lab.connect();

  const altered = [];
  async function verify() {
    const { stdout, stderr } = await lab.cli('verify', '--json', lab.captures);
    const { findings } = JSON.parse(stdout || JSON.stringify({ findings: [{ level: 'altered', message: stderr }] }));
    altered.push(...findings.filter(({ level }) => level === 'altered'));
    return findings;
  }
  const wrapperEnds = [];
  const killWrapper = async (ms) =>
    wrapperEnds.push((await kali.run(`sleep ${ms / 10_000}; kill -KILL $PPID; cat`, session(lab))).signal);
  const { overlapping, lone } = faultsOf({ lab, env, disk, spoolDisk, killWrapper, afterPowerCut: verify });

  await whenReady(lab);
  const stopWorkload = await startWorkload(lab, kali);
  try {
    for (const faults = plan(Object.keys({ ...overlapping, ...lone })); faults.length > 0;) {
      const [first, second] = faults;
      const together = first.name !== second?.name && [first, second].every((fault) => overlapping[fault?.name]);
      await sleep(300);
      const round = faults.splice(0, together ? 2 : 1);
      t.comment(new Date().toISOString(), round.map(({ name, ms }) => `${name} (${Math.round(ms)} ms)`).join(' and '));
      await Promise.all(round.map(({ name, ms }) => (overlapping[name] ?? lone[name])(ms)));
      await whenReady(lab);
    }
    await sleep(1500);
  } catch (error) {
    await stopWorkload();
    throw error;
  }
  const { plants, broken, isExact } = await stopWorkload();
  writeFileSync(join(dir, 'plants.json'), JSON.stringify(plants));
  await waitFor(() => pidsIn(lab, 'kali', /bin\/wrapper/).length === 0);
  await lab.stop();

  t.strictSame(some(broken), NONE, 'no command broke');
  t.ok(isExact, 'one pipe stayed exact throughout');
  t.strictSame(
    wrapperEnds,
    wrapperEnds.map(() => 'SIGKILL'),
  );
  const findings = await verify();
  t.strictSame(some(altered), NONE, 'nothing honest is called altered, also straight after a power cut');
  t.strictSame(some(findings.filter(({ code }) => code === 'JOURNAL_FORKED')), NONE, 'the journal is one chain');

  const flagged = new Set(findings.flatMap(({ level, subject }) => (level === 'note' ? [] : subject.split('/')[1])));
  const ids = new Set(locate(lab.captures).sessions.flatMap(({ place }) => (place.run === 'run' ? place.session : [])));
  const intact = new Set([...ids].filter((id) => !flagged.has(id)));
  const { present, inGaps, silent, misplaced, wronglyIntact } = checkPlants(lab.captures, plants, intact);
  // The sidecar stays down while each power cut is verified, which takes longer as the volume grows.
  t.ok(present > inGaps / 3 && inGaps > 0, `of the planted records, ${present} are present and ${inGaps} inside a gap`);
  t.strictSame(some(silent), NONE, 'none is lost in silence');
  t.strictSame(some(misplaced), NONE, 'none is in another session');
  t.ok(intact.size > 0 && intact.size < ids.size, `${intact.size} of ${ids.size} sessions are called intact`);
  t.strictSame(some(wronglyIntact), NONE, 'and none of them lacks a record');
});
