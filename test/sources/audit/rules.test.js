import t from 'tap';
import { auditRules } from '../../../sidecar/sources/audit/rules.js';
import { needs } from '../../fixtures/lab.js';
import { rootPrograms } from '../../fixtures/root.js';

const MACHINES = { x64: { b64: 'x86_64', b32: 'i386' }, arm64: { b64: 'aarch64', b32: 'arm' } };

t.test("every call that a rule names exists in auditd's table for its architecture", needs('lab'), async (t) => {
  const program = await rootPrograms();
  for (const [arch, machines] of Object.entries(MACHINES)) {
    for (const [bits, machine] of Object.entries(machines)) {
      const table = (await program('usr/bin/ausyscall', [machine, '--dump'])).stdout.split(/\s+/);
      const calls = auditRules(arch).flatMap((rule) =>
        rule.includes(`arch=${bits}`) ? /-S (\S+)/.exec(rule)[1].split(',') : [],
      );
      t.ok(calls.includes('execve'), machine);
      t.strictSame(
        calls.filter((call) => !/^\d+$/.test(call) && !table.includes(call)),
        [],
        machine,
      );
    }
  }
});
