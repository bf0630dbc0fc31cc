import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { CaptureError } from '../errors.js';
import { runs32BitPrograms } from '../linux/kernel.js';
import type { Logger } from '../log.js';
import { NEVER_TASK } from '../linux/host.js';
import { KEYS, rulesFor, type Rule } from '../sources/audit/rules.js';
import type { Cause } from '../sources/state.js';

/** Older versions list a key as `-k KEY`, and newer ones as `-F key=KEY`. */
const OUR_KEY = new RegExp(`\\b(?:${Object.values(KEYS).join('|')})\\b`);

/** What auditctl's words mean. It has no exit status for any of these. */
const REFUSALS: [RegExp, string][] = [
  [/immutable/i, 'the audit configuration is locked, so take "-e 2" out of the host\'s rules, and reboot'],
  [/machine|bit level|elf type/i, 'this auditctl was built without that architecture, so use one that has it'],
  [/syscall.*unknown|unknown.*syscall/i, 'this auditctl does not know one of the calls, so use a newer one'],
  [/not permitted|denied|must be root/i, 'it lacks permission, so give the witness AUDIT_CONTROL and label=disable'],
  [/invalid argument|not supported/i, 'the kernel does not support it, so use one with CONFIG_AUDITSYSCALL'],
];
const UNEXPLAINED = "the witness's log has its reason";

async function run(args: string[]): Promise<{ failed: boolean; stdout: string; stderr: string }> {
  const { failed, code, stdout, stderr } = await execa('auditctl', args, { reject: false, env: { LC_ALL: 'C' } });
  if (code === 'ENOENT')
    throw new CaptureError('no-auditctl', 'auditctl is not installed: give the witness the auditd package');
  return { failed, stdout: stdout ?? '', stderr: stderr ?? code };
}

/** Gives why auditctl refused the line, if it did. It says so on stderr only when the line is not in a file. */
async function refusalOf(line: string, log: Logger): Promise<string | undefined> {
  const { failed, stderr } = await run(line.split(' '));
  if (!failed) return undefined;
  log.warn({ line, said: stderr }, 'auditctl refused a line');
  return REFUSALS.find(([words]) => words.test(stderr))?.[1] ?? UNEXPLAINED;
}

/** Tries every line, so that one refusal does not keep the others from being restored. */
export async function changeSettings(lines: string[], log: Logger): Promise<void> {
  const refusals = [];
  for (const line of lines) {
    const why = await refusalOf(line, log);
    if (why) refusals.push(`auditctl refused "${line}": ${why}`);
  }
  if (refusals[0]) throw new CaptureError('setting-refused', refusals[0]);
}

/** Only rules with our keys go: `-D` alone would take the host's too. */
export const removeRules = (): Promise<unknown> =>
  Promise.allSettled(Object.values(KEYS).map((key) => run(['-D', '-k', key])));

/** How many of our rules the kernel has. */
export async function countRules(): Promise<number> {
  const { stdout } = await run(['-l']);
  if (NEVER_TASK.test(stdout)) {
    throw new CaptureError(
      'never-task',
      'the host\'s rule "-a task,never" turns auditing off: remove it from /etc/audit/rules.d, and run `augenrules --load`',
    );
  }
  return stdout.split('\n').filter((line) => OUR_KEY.test(line)).length;
}

async function loadAtOnce(rules: Rule[]): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'aptl-rules-'));
  writeFileSync(join(folder, 'rules'), rules.map(({ line }) => `${line}\n`).join(''), { mode: 0o600 });
  await run(['-R', join(folder, 'rules')]).finally(() => rmSync(folder, { recursive: true }));
}

export interface LoadedRules {
  count: number;
  /** Set if calls that the agent can make are not audited. */
  shortfall?: Cause;
}

/** Loads every rule that can be loaded. The kernel's list is the proof: auditctl 3 exits 0 after some refusals. */
export async function loadRules(log: Logger, arch: string = process.arch): Promise<LoadedRules> {
  const rules = rulesFor(arch);
  if (rules.length === 0)
    throw new CaptureError('no-rules', `there are no audit rules for ${arch}: run the lab on x86-64 or arm64`);
  await loadAtOnce(rules);
  if ((await countRules()) === rules.length) return { count: rules.length };

  await removeRules();
  const missing = [];
  for (const rule of rules) {
    const why = (await refusalOf(rule.line, log)) && (await refusalOf(rule.numbered, log));
    if (why) missing.push({ ...rule, why });
  }
  const count = await countRules();
  if (count < rules.length - missing.length) {
    throw new CaptureError(
      'rules-vanished',
      'the kernel does not list rules that auditctl accepted: stop whatever on the host removes audit rules',
    );
  }
  const felt = missing.filter(({ bits }) => bits === 64 || runs32BitPrograms());
  if (!felt[0]) return { count };
  // No session can be told from another without its marker, which is an execve.
  const vital = felt.find(({ bits, key }) => bits === 64 && key === KEYS.exec);
  const names = new Set(felt.map(({ bits, key }) => `${bits}-bit ${key}`));
  const { line, why } = vital ?? felt[0];
  const detail = `auditctl refused ${felt.length} of ${rules.length} rules (${[...names].join(', ')}), such as "${line}": ${why}`;
  if (vital) throw new CaptureError('rule-refused', detail);
  return { count, shortfall: { reason: 'rule-refused', detail } };
}
