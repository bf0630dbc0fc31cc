// What changes an epoch, and what does not. These tests need a host that uses neither audit nor accounting.
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { auditStatus } from '../../sidecar/linux/kernel.js';
import { readWitnessStatus } from '../../sidecar/record/sources/spool/status.js';
import { CLI, needs, waitFor } from '../fixtures/lab.js';
import { pidsUnder } from '../fixtures/processes.js';
import { missingSerials, startHost, upTo } from '../fixtures/witness.js';

const prerequisites = needs('lab', 'idle-audit');
const removals = (host) => host.auditLog().match(/op=remove_rule/g)?.length ?? 0;

/** This build, without its rules for `bind`. */
function olderBuild({ dir }) {
  cpSync(dirname(CLI), join(dir, 'older/dist'), { recursive: true });
  for (const name of ['node_modules', 'package.json']) symlinkSync(join(CLI, '../..', name), join(dir, 'older', name));
  for (const name of readdirSync(join(dir, 'older/dist')).filter((file) => file.endsWith('.js'))) {
    const path = join(dir, 'older/dist', name);
    writeFileSync(path, readFileSync(path, 'utf8').replace('connect bind listen', 'connect listen'));
  }
  return join(dir, 'older/dist/cli.js');
}

t.test('witnesses hand over with nothing unaudited, and the last restores the kernel', prerequisites, async (t) => {
  const host = await startHost(t);
  const older = await host.witness({ cli: olderBuild(host) });
  await host.marker();
  t.match(readWitnessStatus(host.spool).audit, { cause: { reason: 'other-rules' }, partial: true });
  const epochs = host.epochs();
  const seen = new Set();
  const watch = setInterval(() => seen.add(JSON.stringify([host.epochs(), host.status().audit.cause])), 1);
  host.atEnd(() => clearInterval(watch));

  const second = await host.witness();
  await host.numbered('before', 50);
  await older.stop();
  await waitFor(() => !readWitnessStatus(host.spool).audit.cause);
  await host.marker();
  t.strictSame(host.numbersOf('before'), upTo(50));
  t.equal(missingSerials(host.auditLog()), 0, 'an idle hand-over loses no record');
  const [rules, removed] = [await host.sh('auditctl -l'), removals(host)];

  const third = await host.witness();
  const busy = host.asAgent(`i=0; until [ -e ${host.dir}/done ]; do i=$((i+1)); /bin/uname >/dev/null; done; echo $i`);
  await second.stop();
  await host.marker();
  await host.sh(`touch ${host.dir}/done`);
  const count = Number(await busy);
  await waitFor(() => host.exitsOf('uname') >= count);
  t.equal(host.exitsOf('uname'), count, 'every exit is accounted once');
  t.comment(`a busy hand-over lost ${missingSerials(host.auditLog())} events, of ${count} commands`);

  for (const victim of ['auditd', 'daemon']) {
    const pid = await third.auditd();
    const loop = host.sh('for i in $(seq 200); do /bin/sync --version; done');
    process.kill(await third[victim](), 'SIGKILL');
    await waitFor(() => ![0, pid].includes(auditStatus().pid));
    await loop;
    await host.marker();
  }
  t.equal(host.exitsOf('sync'), 400);
  t.strictSame([await host.sh('auditctl -l'), removals(host)], [rules, removed], 'rules that are right stay');
  clearInterval(watch);
  t.strictSame([...seen], [JSON.stringify([epochs, undefined])], 'the status never told of an interruption');
  t.strictSame(host.status().audit.readers, ['kernel log']);

  const others = [await host.witness(), await host.witness()];
  await Promise.all([third, ...others].map(({ stop }) => stop()));
  t.strictSame(await host.kernel(), host.untouched);
  await host.witness();
  t.equal(await host.sh('auditctl -l'), rules, 'the successor had ended up with its own rules, in their order');
});

t.test('each interruption changes its epoch before a later record is in the spool', prerequisites, async (t) => {
  const host = await startHost(t);
  const witness = await host.witness({
    prefix: ['unshare', '--mount', 'sh', '-c', 'mount -t tmpfs run /run; mount -t tmpfs shm /dev/shm; exec "$@"', 'sh'],
  });
  const rules = await host.sh('auditctl -l');
  const never = 'never,exit -F arch=b64 -S unlinkat -F auid=2099999998';
  const inWitness = `nsenter -t ${witness.pid} -m`;
  const BRIEF = {
    'rules are removed': ['audit', 'auditctl -D -k aptl_fs'],
    'a rule goes ahead of ours': ['audit', `auditctl -A ${never}; auditctl -d ${never}`],
    'auditing is off': ['audit', 'auditctl -e 0; auditctl -e 1'],
    'accounting is off': ['pacct', `${inWitness} sh -c 'accton off; accton /run/aptl-witness/*/accounting/pacct'`],
  };
  for (const [name, [source, script]] of Object.entries(BRIEF)) {
    await host.marker();
    const [before, daemon] = [host.epochs(), await witness.daemon()];
    process.kill(daemon, 'SIGSTOP');
    await host.sh(script).finally(() => process.kill(daemon, 'SIGCONT'));
    await host.marker();
    t.strictSame(
      Object.keys(before).filter((key) => host.epochs()[key] !== before[key]),
      [source],
      name,
    );
    t.equal(await host.sh('auditctl -l'), rules);
  }

  const exclude = 'always,exclude -F msgtype=CWD -F auid=2099999998';
  await host.sh(`auditctl -a ${exclude}`);
  await host.marker();
  t.match(host.status().audit, { cause: { reason: 'host-filter' }, partial: true });
  await host.sh(`auditctl -d ${exclude}`);
  await host.whenServed();

  const before = host.epochs();
  for (const pid of pidsUnder(witness.pid)) process.kill(pid, 'SIGKILL');
  await waitFor(async () => !(await host.kernel()).accounts);
  t.pass('accounting ends with the mounts of a container that is killed');
  const successor = await host.witness();
  await host.whenServed();
  t.ok(host.epochs().audit !== before.audit && host.epochs().pacct !== before.pacct);

  for (const pid of pidsUnder(successor.pid)) process.kill(pid, 'SIGKILL');
  const last = await host.witness();
  await waitFor(() => host.status().witness.endsWith(`-${last.pid}`));
  t.equal(host.status().pacct.own, true, "accounting that a killed witness left on is not taken for the host's");
  await last.stop();
  t.strictSame(await host.kernel(), host.untouched);
});
