import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { clock } from '../../../sidecar/base/clock.js';
import { ruleDigests } from '../../../sidecar/record/sources/spool/rule-digests.js';
import { readWitnessStatus } from '../../../sidecar/record/sources/spool/status.js';
import { changesIn } from '../../../sidecar/record/witness/changes.js';
import { canHideCalls, hasHostRuleAhead } from '../../../sidecar/record/witness/rules.js';
import { holds } from '../../fixtures/property.js';

const record = (type, fields) => `type=${type} msg=audit(1700000000.250:7): ${fields}\n`;
const CHANGES = [
  [
    record('CONFIG_CHANGE', 'auid=0 ses=1 op=remove_rule key="aptl_fs" list=4 res=1'),
    { kind: 'rule', added: false, isOurs: true, list: 4 },
  ],
  [
    `node=h ${record('CONFIG_CHANGE', 'auid=0 ses=1 op=add_rule key=(null) list=5 res=1\x1dAUID="root"')}`,
    { kind: 'rule', added: true, isOurs: false, list: 5 },
  ],
  [record('CONFIG_CHANGE', 'op=set audit_enabled=0 old=1 auid=0 ses=1 res=1'), { kind: 'disabled' }],
  [record('CONFIG_CHANGE', 'op=set audit_pid=12 old=11 auid=0 ses=1 res=0'), { kind: 'daemon-refused' }],
  [record('DAEMON_RESUME', 'op=resume-logging res=success'), { kind: 'log-resumed' }],
  [record('CONFIG_CHANGE', 'op=set audit_pid=12 old=0 auid=0 ses=1 res=1')],
  [record('CONFIG_CHANGE', 'op=set audit_pid=0 old=11 auid=0 ses=1 res=0')],
  [record('DAEMON_ROTATE', 'op=rotate-logs res=success')],
];

t.test("the kernel's changes are found among other records, and none in what a program says", async (t) => {
  const said = fc.tuple(fc.string(), fc.constantFrom(...CHANGES), fc.constantFrom('', '\r', '\x85'));
  const quoted = said.map(([text, [line], gap]) => [record('USER', `msg='${text}${gap}${line.trim()}'`)]);
  holds(t, fc.array(fc.oneof(fc.constantFrom(...CHANGES), quoted)), (records) => {
    const found = changesIn(Buffer.from(records.map(([line]) => line).join(''), 'latin1'));
    const expected = records.flatMap(([, change]) => (change ? { ...change, stampMs: 1700000000250 } : []));
    return JSON.stringify(found) === JSON.stringify(expected);
  });
});

t.test("a host's rule counts only if it can hide a lab's calls", async (t) => {
  const hiding = ['-a never,task -F uid=0', '-a always,exclude -F msgtype=CWD', '-a always,exclude -F auid>=1000'];
  const harmless = ['-a always,exclude -F msgtype=EOE', '-a never,filesystem -F fstype=tracefs', '-a always,task'];
  t.strictSame([...hiding, ...harmless].filter(canHideCalls), hiding);
  const ours = '-a always,exit -F arch=b64 -S execve -F auid>=2000000000 -F auid<=2099999999 -F key=aptl_exec';
  const theirs = '-a never,exit -S all -F dir=/tmp';
  t.strictSame([[ours, theirs], [ours, theirs, ours], [harmless[2], ours], [theirs]].map(hasHostRuleAhead), [
    false,
    true,
    false,
    false,
  ]);
});

t.test('a sidecar is told of a witness that audits less', async (t) => {
  const spool = t.testdir();
  const reasonFor = (audit) => {
    const status = { beatUs: clock.monotonicUs(), audit: { epoch: 'e', ...audit }, pacct: { epoch: 'e' } };
    writeFileSync(join(spool, 'status.json'), JSON.stringify(status));
    return readWitnessStatus(spool).audit.cause?.reason;
  };
  t.equal(reasonFor({ rules: [...ruleDigests(), 'another'] }), undefined);
  t.equal(reasonFor({ rules: ruleDigests().slice(1) }), 'other-rules');
  t.equal(reasonFor({ epoch: '0123456789abcdef-812' }), 'other-rules', 'the first release');
});
