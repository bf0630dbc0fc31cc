// A host with audit or accounting of its own. These tests need one that uses neither.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { auditStatus } from '../../sidecar/linux/kernel.js';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { session, textOf } from '../fixtures/recorded.js';
import { startHost } from '../fixtures/witness.js';

const prerequisites = needs('lab', 'idle-audit');

t.test("the host's auditd and accounting are never taken over", prerequisites, async (t) => {
  const host = await startHost(t);
  const witness = await host.witness();
  await host.whenServed();
  const stillAccounts = await host.account();
  const auditd = await host.auditd();
  t.comment(`the host's auditd got its place at start ${auditd.starts()}`);
  await host.numbered('unshared', 1);
  t.notMatch(readFileSync(auditd.log, 'latin1'), 'unshared');
  await waitFor(() => host.status().pacct.cause?.reason === 'host-accounting');
  await waitFor(() => host.status().audit.cause?.reason === 'host-auditd');
  t.equal(await host.sh('auditctl -l'), 'No rules\n', 'the witness makes room, and takes its rules out');
  t.match(host.status(), {
    audit: { cause: { detail: /APTL_CAPTURE_SHARE_HOST_AUDIT=yes/ } },
    pacct: { cause: { detail: /APTL_CAPTURE_HOST_PACCT/ } },
  });
  await witness.stop();
  t.strictSame(await host.kernel(), { ...host.untouched, enabled: 1, pid: auditd.pid, accounts: true });
  t.ok(await stillAccounts());
});

t.test("a host's own auditd and accounting are followed, and left as they were", prerequisites, async (t) => {
  const host = await startHost(t);
  const [{ log }, pacct] = [await host.auditd(), join(host.dir, 'pacct')];
  const stillAccounts = await host.account(pacct);
  const rule = '-a always,exit -F arch=b64 -S sethostname -F auid=2099999998 -k of_the_host';
  await host.sh(`auditctl ${rule}`);
  const before = [await host.kernel(), readFileSync(log, 'latin1')];
  const env = {
    APTL_CAPTURE_SPOOL: host.spool,
    APTL_CAPTURE_SHARE_HOST_AUDIT: 'yes',
    APTL_CAPTURE_HOST_AUDIT_LOG: log,
    APTL_CAPTURE_HOST_PACCT: pacct,
  };
  const first = await host.witness({ env });
  const lab = await startLab(t, { env });
  host.atEnd(lab.stop);
  const epochs = host.epochs();
  t.match(host.status().audit, { followsHost: true, readers: ['auditd', 'auditd plugin feeder'] });

  await host.sh('cp /bin/true "$1"; "$1"', join(host.dir, 'hostmark'));
  await waitFor(() => lab.log('witness').includes('waiting to take over'));
  await first.stop();
  await host.marker();
  process.kill(auditStatus().pid, 'SIGUSR1');
  const recorded = session(lab);
  await lab.ssh('/bin/echo witnessed; true', recorded);
  await recorded.sealed();
  t.match(await recorded.ausearch(), 'a1=witnessed');
  t.ok((await recorded.lastcomm()).includes('echo'));
  t.strictSame([recorded.manifest().gaps, host.epochs()], [[], epochs], 'a hand-over and a rotation lose nothing');

  await host.sh(`printf '%s\\n' -D '${rule}' >"$1"; chmod 600 "$1"; auditctl -R "$1"`, join(host.dir, 'rules'));
  await host.marker();
  t.not(host.epochs().audit, epochs.audit);
  t.match(await host.sh('auditctl -l'), /aptl_exec.*of_the_host/s, "the host's reload is not disturbed");
  await host.sh('accton off; accton "$1"', pacct);
  await waitFor(() => host.epochs().pacct !== epochs.pacct);
  t.match((await lab.stop()).stderr, /also reach: auditd, auditd plugin feeder/);
  t.notMatch(textOf(lab, '.'), 'hostmark');
  t.strictSame([await host.kernel(), readFileSync(`${log}.1`, 'latin1').slice(0, before[1].length)], before);
  t.ok(await stillAccounts());
});
