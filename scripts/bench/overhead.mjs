// What audit costs the agent's own work. Audit is kernel-wide, so the three kinds of lab take turns.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, startLab } from '../../test/fixtures/lab.js';
import { lossIn } from './lab.mjs';
import { interleaved, median, spread, spreads, times, withTeardown } from './measure.mjs';
import { tasks } from './offline.mjs';
import { auditStatus, startPlainAuditd } from './plain-auditd.mjs';
import { below, pick, word } from './seeded.mjs';

const FILES = 50_000;
const FILES_IN_A_FOLDER = 40;
/** In this order. */
export const WORKS = {
  'Untar 50,000 files': 'tar xf tree.tar',
  '`chmod -R` of those': 'chmod -R g+w tree',
  '`rm -r` of those': 'rm -r tree',
  '200,000 opens of `/dev/null` in a shell': 'for ((i = 0; i < 200000; i++)); do : >/dev/null; done',
  '`nmap -sT` of all ports': 'nmap -n -Pn -sT -p- target >/dev/null',
  '3,000 forks': 'for ((i = 0; i < 3000; i++)); do (:); done',
};
const [OURS, AUDITD, UNAUDITED] = ['ours', 'plain auditd', 'unaudited'];

export async function writeArchive(scratch) {
  for (let first = 0; first < FILES; first += FILES_IN_A_FOLDER) {
    const folder = join(scratch, 'tree', `${word()}-${first % 30}`, `${word()}-${first}`);
    mkdirSync(folder, { recursive: true });
    for (let index = 0; index < FILES_IN_A_FOLDER; index++)
      writeFileSync(join(folder, `${word()}-${index}.${pick(['c', 'h', 'py'])}`), 'x'.repeat(below(4000)));
  }
  await run('tar', ['-cf', 'tree.tar', 'tree'], { cwd: scratch, reject: true });
  rmSync(join(scratch, 'tree'), { recursive: true });
}

/** The seconds that each work takes, as its own shell sees it. */
async function timeWorks(lab, scratch) {
  copyFileSync(join(scratch, 'tree.tar'), `/proc/${lab.pid('kali')}/root/home/kali/tree.tar`);
  const seconds = [];
  for (const command of Object.values(WORKS)) {
    // This waits for the recorder, whose backlog from the last work must not fall on this one.
    await lab.cli('health');
    const { stdout } = await lab.ssh(`set -e; echo $EPOCHREALTIME; ${command}; echo $EPOCHREALTIME`, {
      reject: true,
    });
    const [from, to] = stdout.split('\n').map(Number);
    seconds.push(to - from);
  }
  return seconds;
}

export async function* overhead({ scratch }) {
  await writeArchive(scratch);
  const task = await tasks({ scratch });
  await task('write-rules', join(scratch, 'rules'));
  const rules = JSON.parse(readFileSync(join(scratch, 'rules')));
  let [settings, loss] = [undefined, 0];
  const sample = (name) =>
    withTeardown(async (owner) => {
      const lab = await startLab(owner, { args: name === OURS ? [] : ['--no-witness'] });
      const countLost = name === AUDITD && (await startPlainAuditd(owner, lab, settings, rules));
      const now = await auditStatus(lab);
      if (name === OURS) settings = now;
      if (name === UNAUDITED && now.enabled !== '0') throw new Error("turn off the host's audit first");
      const seconds = await timeWorks(lab, scratch);
      if (name === OURS) loss += lossIn((await lab.cli('metrics')).stdout);
      if (countLost) loss += Math.sign(await countLost());
      return seconds;
    });
  const samples = await interleaved([OURS, AUDITD, UNAUDITED], 3, sample);
  for (const [index, work] of Object.keys(WORKS).entries()) {
    const { ours, ...peers } = Object.fromEntries(
      Object.entries(samples).map(([name, rounds]) => [name, rounds.map((seconds) => seconds[index])]),
    );
    const ratio = [UNAUDITED, AUDITD].map((name) => `${times(median(ours) / median(peers[name]))} ${name}`).join(', ');
    yield { work, ours: spread(ours, 's'), peers: spreads(peers, 's'), ratio, loss };
  }
}
