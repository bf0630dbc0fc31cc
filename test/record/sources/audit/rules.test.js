import t from 'tap';
import { KEYS, rulesFor } from '../../../../sidecar/record/sources/audit/rules.js';
import { needs } from '../../../fixtures/lab.js';
import { rootPrograms } from '../../../fixtures/root.js';

const MACHINES = { x64: { 64: 'x86_64', 32: 'i386' }, arm64: { 64: 'aarch64', 32: 'arm' } };
const callsOf = (line) => /-S (\S+)/.exec(line)[1].split(',');

t.test("every call that a rule names has the rule's number for it in auditd's table", needs('lab'), async (t) => {
  const program = await rootPrograms();
  for (const [arch, machines] of Object.entries(MACHINES)) {
    for (const [bits, machine] of Object.entries(machines)) {
      const { stdout } = await program('usr/bin/ausyscall', [machine, '--dump']);
      const table = new Map(stdout.split('\n').map((line) => line.split('\t').reverse()));
      const all = rulesFor(arch).filter((rule) => rule.bits === Number(bits));
      const [skipping, rules] = [true, false].map((skips) => all.filter(({ key }) => (key === KEYS.skip) === skips));
      const calls = rules.flatMap(({ line }) => callsOf(line));
      t.ok(calls.includes('execve'), machine);
      const audited = new Set(calls.map((call) => table.get(call) ?? call));
      const isHarmful = (call) => !table.has(call) || audited.has(table.get(call));
      t.strictSame(skipping.flatMap(({ line }) => callsOf(line)).filter(isHarmful), [], 'no skipped call is audited');
      t.strictSame(
        rules.flatMap(({ numbered }) => callsOf(numbered)),
        calls.map((call) => (/^\d+$/.test(call) ? call : table.get(call))),
        machine,
      );
    }
  }
});
