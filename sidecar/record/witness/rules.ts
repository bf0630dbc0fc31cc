import { isDeepStrictEqual } from 'node:util';
import { clock } from '../../base/clock.js';
import { CaptureError } from '../../base/errors.js';
import { sha256 } from '../../evidence/signature.js';
import { NEVER_TASK } from '../../linux/host.js';
import type { Logger } from '../../base/log.js';
import { rulesFor } from '../sources/audit/rules.js';
import type { Cause } from '../sources/state.js';
import { isOurs, listRules, untilRulesStopChanging, loadRules, removeRules, runLines } from './auditctl.js';
import { LISTS, type Change } from './changes.js';
import type { UndoList } from './undo.js';

/** Audit's stamps come from the coarse clock, which is up to a tick behind. */
const STAMP_LAG_MS = 20;
const QUIET_MS = 200;
const NEEDED_RECORDS = /^(SYSCALL|EXECVE|PATH|CWD|SOCKADDR|SOCKETCALL|OPENAT2|PROCTITLE|LOGIN|CONFIG_CHANGE|\d+)$/;

const HOST_FILTER: Cause = {
  reason: 'host-filter',
  detail:
    'a rule of the host can hide the lab\'s calls: remove what `auditctl -l` shows as "never,task", and each "exclude" ' +
    'that covers records of system calls',
};

/** No rule of ours can go ahead of the kernel's task and exclude lists. */
export function canHideCalls(line: string): boolean {
  if (/^-a (never,task|task,never)\b/.test(line)) return true;
  if (!/^-a (\w+,exclude|exclude,\w+)\b/.test(line)) return false;
  const type = /msgtype=(\w+)/.exec(line)?.[1];
  return type === undefined || NEEDED_RECORDS.test(type);
}

/** The first rule that matches a call decides whether it is audited, and under which key. */
export const hasHostRuleAhead = (listed: string[]): boolean =>
  listed.slice(0, listed.findLastIndex(isOurs) + 1).some((line) => !isOurs(line) && /^-w |^-a \S*exit/.test(line));

const digestOf = (listed: string[]): string => sha256(listed.filter(isOurs).join('\n'));

export async function listUsableRules(): Promise<string[]> {
  const listed = await listRules();
  if (!NEVER_TASK.test(listed.join('\n'))) return listed;
  throw new CaptureError(
    'never-task',
    'the host\'s rule "-a task,never" turns auditing off: remove it from /etc/audit/rules.d, and run `augenrules --load`',
  );
}

/** Keeps this version's rules first in the kernel's list. */
export class Rules {
  /** Set if calls that the agent can make are not audited. */
  partialCause?: Cause;
  private readonly lines = rulesFor(process.arch).map(({ line }) => line);
  private refused?: Cause;
  private listing?: string;
  /** When the rules were first listed after the host last added one. Infinity while that listing is still to come. */
  private listedMs = 0;
  /** When the witness last changed them itself. */
  private changed = { fromMs: 0, toMs: 0 };

  constructor(
    private readonly undo: UndoList,
    private readonly log: Logger,
  ) {}

  /** Whether these changes can have hidden calls in a way that the list no longer shows. `ensure` must follow. */
  mayHaveHidden(changes: Change[]): boolean {
    let isHidden = false;
    for (const change of changes) {
      if (change.kind !== 'rule' || !Object.values(LISTS).includes(change.list)) continue;
      const { stampMs, added } = change;
      if (change.isOurs) isHidden ||= !added && (stampMs < this.changed.fromMs || stampMs > this.changed.toMs);
      else if (added) this.listedMs = Infinity;
      // The host's rule came and went before it could be listed.
      else isHidden ||= stampMs <= this.listedMs;
    }
    return isHidden;
  }

  /** Makes the kernel's list right, and changes only what is wrong. False if calls can have gone unaudited. */
  async ensure(): Promise<boolean> {
    const followsAddition = this.listedMs === Infinity;
    let listed = await listUsableRules();
    if (followsAddition) this.listedMs = clock.wallMs();
    const noted = this.listing === undefined ? this.undo.changes.rules : { lines: this.lines, listing: this.listing };
    const isIntact = noted?.listing === digestOf(listed) && !hasHostRuleAhead(listed);
    let isUnbroken = isIntact;
    if (isIntact && isDeepStrictEqual(noted.lines, this.lines)) this.listing = noted.listing;
    else {
      if (!isIntact && this.listing !== undefined) await untilRulesStopChanging(QUIET_MS);
      this.changed = { fromMs: clock.wallMs() - STAMP_LAG_MS, toMs: Infinity };
      isUnbroken &&= await this.replace(noted!.lines);
      if (!isUnbroken) await this.reload();
      this.changed.toMs = clock.wallMs();
      listed = await listRules();
      // If the host has already removed one, the next call loads them again.
      this.listing = this.refused || listed.filter(isOurs).length === this.lines.length ? digestOf(listed) : '';
      const rules = this.refused ? undefined : { lines: this.lines, listing: this.listing };
      // Without the note, a successor only reloads the rules.
      await this.undo.record({ rules }).catch(() => undefined);
    }
    const partialCause = this.refused ?? (listed.some(canHideCalls) ? HOST_FILTER : undefined);
    if (partialCause && partialCause !== this.partialCause) this.log.warn(partialCause, 'recording only some calls');
    this.partialCause = partialCause;
    return isUnbroken;
  }

  private async reload(): Promise<void> {
    await removeRules();
    this.refused = await loadRules(this.log);
  }

  /**
   * Swaps the rules while every call stays audited. The new set is appended in order and the old one deleted from its
   * last rule up, so each call matches as in one of the two. The kernel refuses a rule that it already has, so the swap
   * goes through a copy with a harmless extra condition.
   */
  private async replace(old: string[]): Promise<boolean> {
    const copy = this.lines.map((line) => line.replace(' -k ', ' -F auid!=0 -k '));
    const swap = (from: string[], to: string[]): string[] => [
      ...to.toReversed().map((line) => line.replace(/^-A/, '-a')),
      ...from.map((line) => line.replace(/^-A/, '-d')),
    ];
    await runLines([...swap(old, copy), ...swap(copy, this.lines)]);
    const listed = await listRules();
    const ours = listed.filter(isOurs);
    return (
      ours.length === this.lines.length && !ours.some((line) => line.includes('auid!=0')) && !hasHostRuleAhead(listed)
    );
  }
}
