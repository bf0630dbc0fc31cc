// auditd alone, at its fastest: no recorder reads its log, which is raw, in memory and never synced.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { run, waitFor } from '../../test/fixtures/lab.js';

const SETTINGS = { enabled: '-e', backlog_limit: '-b', backlog_wait_time: '--backlog_wait_time' };
const FOLDER = '/dev/shm';

/** A program of Kali's root, in the host's PID namespace, as audit requires. */
const fromKali = (lab, argv, options) =>
  run('nsenter', ['--target', lab.pid('kali'), '--mount', '--root', ...argv], { reject: true, ...options });
const auditctl = async (lab, ...args) => (await fromKali(lab, ['auditctl', ...args])).stdout;
export const auditStatus = async (lab) =>
  Object.fromEntries((await auditctl(lab, '-s')).split('\n').map((line) => line.split(' ', 2)));

/** Runs auditd until the end of `owner`. Gives a function that counts the lost events. */
export async function startPlainAuditd(owner, lab, settings, labRules) {
  // A lab without a witness has a login uid that the witness's rules leave out.
  const { stdout: uid } = await lab.ssh('cat /proc/self/loginuid', { reject: true });
  const rules = labRules.map((line) => line.replace(/(?<=auid[<>]=)\d+/g, uid));
  const before = await auditStatus(lab);
  if (before.pid !== '0') throw new Error("stop the host's auditd first");
  const root = `/proc/${lab.pid('kali')}/root`;
  const onHost = mkdtempSync(join(root, FOLDER, 'auditd-'));
  const inKali = join(FOLDER, basename(onHost));
  const configuration = {
    ...{
      log_file: `${inKali}/audit.log`,
      log_format: 'RAW',
      flush: 'NONE',
      priority_boost: 0,
      plugin_dir: `${inKali}/none`,
    },
    ...{ max_log_file: 4, num_logs: 4, max_log_file_action: 'ROTATE', space_left: 2, admin_space_left: 1 },
  };
  const write = (name, lines) => writeFileSync(join(onHost, name), `${lines.join('\n')}\n`, { mode: 0o600 });
  write(
    'auditd.conf',
    Object.entries(configuration).map((pair) => pair.join(' = ')),
  );
  const apply = (values, lines) => {
    write('rules', [...lines, ...Object.entries(SETTINGS).map(([name, flag]) => `${flag} ${values[name]}`)]);
    return fromKali(lab, ['auditctl', '-R', `${inKali}/rules`], { reject: false });
  };
  const auditd = fromKali(lab, ['auditd', '-n', '-s', 'nochange', '-c', inKali], { reject: false });
  owner.teardown(async () => {
    await apply(
      before,
      rules.map((line) => line.replace(/^-a/i, '-d')),
    );
    auditd.kill();
    await auditd;
    rmSync(onHost, { recursive: true });
  });
  await waitFor(async () => (await auditStatus(lab)).pid !== '0');
  const { stderr } = await apply(settings, rules);
  if (stderr.includes('error')) throw new Error(`auditctl refused a rule: ${stderr}`);
  return async () => (await auditStatus(lab)).lost - before.lost;
}
