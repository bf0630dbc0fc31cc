import t from 'tap';
import { ensureRoot, rootProgram } from '../../../sidecar/lab/root.js';
import { auditRules } from '../../../sidecar/sources/audit/rules.js';
import { needs, run } from '../../fixtures/lab.js';

const MACHINES = { x64: { b64: 'x86_64', b32: 'i386' }, arm64: { b64: 'aarch64', b32: 'arm' } };

t.test("every call that a rule names exists in auditd's table for its architecture", needs('lab'), async (t) => {
  const [file, ...loader] = rootProgram(await ensureRoot(), 'usr/bin/ausyscall');
  for (const [arch, machines] of Object.entries(MACHINES)) {
    for (const [bits, machine] of Object.entries(machines)) {
      const table = (await run(file, [...loader, machine, '--dump'], { reject: true })).stdout.split(/\s+/);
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
