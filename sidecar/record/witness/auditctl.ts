import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { execa } from 'execa';
import { CaptureError } from '../../base/errors.js';
import { runs32BitPrograms } from '../../linux/kernel.js';
import type { Logger } from '../../base/log.js';
import { EXCLUDE_EVENT_ENDS, EXCLUDE_LABS, KEYS, rulesFor } from '../sources/audit/rules.js';
import type { Cause } from '../sources/state.js';
import { LOGIN_UIDS } from '../store/identity.js';
import { memoryFolder } from './memory.js';

/** Older versions list a key as `-k KEY`, and newer ones as `-F key=KEY`. Another witness may have had keys that this one lacks. */
const OUR_KEY = new RegExp(`auid>=${LOGIN_UIDS.first} .*(?:-k |key=)(aptl_\\w+)$`);

const QUIET_LIMIT_MS = 3000;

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

/** The kernel's rules, in its order. */
export async function listRules(): Promise<string[]> {
  return (await run(['-l'])).stdout.split('\n').filter((line) => line.startsWith('-'));
}

export const isOurs = (line: string): boolean => OUR_KEY.test(line) || line === `-a ${EXCLUDE_LABS}`;
const countRules = async (): Promise<number> => (await listRules()).filter(isOurs).length;

/** Only our rules go: `-D` alone would take the host's too. */
export async function removeRules(keptKeys: string[] = []): Promise<void> {
  const listed = await listRules().catch((): string[] => []);
  const keys = new Set(listed.flatMap((line) => OUR_KEY.exec(line)?.[1] ?? []));
  // One at a time: an auditctl that waits too long for its list, behind the others' removals, removes nothing and exits 0.
  for (const key of keys) if (!keptKeys.includes(key)) await run(['-D', '-k', key]);
  for (const rule of [EXCLUDE_EVENT_ENDS, EXCLUDE_LABS])
    if (listed.includes(`-a ${rule}`)) await run(['-d', ...rule.split(' ')]);
}

/** Only for the witness's own auditd, since a plugin of the host's may wait for the end of each event. */
export async function excludeEventEnds(isWanted: boolean): Promise<void> {
  await run([isWanted ? '-a' : '-d', ...EXCLUDE_EVENT_ENDS.split(' ')]);
}

/**
 * Ends the labs' records at once. Removing the rules takes the kernel about 10 ms for each, and a host's `auditctl -D`
 * clears the exclude list last.
 */
export const muteRules = (): Promise<unknown> => run(['-a', ...EXCLUDE_LABS.split(' ')]);

/**
 * Waits until the list has stayed the same for `quietMs`. A host that is reloading its rules gives up, and is left with
 * none, if a rule that it is about to delete has gone.
 */
export async function untilRulesStopChanging(quietMs: number): Promise<void> {
  let listed = await listRules();
  for (const since = performance.now(); performance.now() - since < QUIET_LIMIT_MS;) {
    const before = listed;
    await sleep(quietMs);
    if (isDeepStrictEqual((listed = await listRules()), before)) return;
  }
}

export async function runLines(lines: string[]): Promise<void> {
  const file = join(memoryFolder('.'), 'rules');
  writeFileSync(file, lines.map((line) => `${line}\n`).join(''), { mode: 0o600 });
  await run(['-R', file]);
}

/**
 * Loads every rule that can be loaded, and gives a cause if calls that the agent can make are not audited. The kernel's
 * list is the proof: auditctl 3 exits 0 after some refusals.
 */
export async function loadRules(log: Logger, arch: string = process.arch): Promise<Cause | undefined> {
  const rules = rulesFor(arch);
  if (rules.length === 0)
    throw new CaptureError('no-rules', `there are no audit rules for ${arch}: run the lab on x86-64 or arm64`);
  await runLines(rules.map(({ line }) => line));
  if ((await countRules()) === rules.length) return undefined;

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
  const usable = missing.filter(({ bits }) => bits === 64 || runs32BitPrograms());
  if (!usable[0]) return undefined;
  // A session is recognised by its marker, which is an execve, so nothing can be recorded without that rule.
  const execRule = usable.find(({ bits, key }) => bits === 64 && key === KEYS.exec);
  const names = new Set(usable.map(({ bits, key }) => `${bits}-bit ${key}`));
  const { line, why } = execRule ?? usable[0];
  const detail = `auditctl refused ${usable.length} of ${rules.length} rules (${[...names].join(', ')}), such as "${line}": ${why}`;
  if (execRule) throw new CaptureError('rule-refused', detail);
  return { reason: 'rule-refused', detail };
}
