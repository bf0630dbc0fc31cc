import type { Session } from '../../../evidence/locate.js';
import type { ToolCall } from '../../../evidence/readers/mcp.js';
import { readCommand, startOf } from '../../../evidence/session.js';
import { firstIndex } from '../../analysis/sorted.js';
import { byRule, identified, oneOf, UNTIED, type Attribution } from '../../model/event.js';

/** MCP-red keeps time by the host's clock. The wider allowance is tried only if the narrower finds nothing. */
const CLOCK_ALLOWANCES_MS = [0, 5000];

/** Whether a command could have given this text, in which MCP-red has replaced secrets. */
export function matchesRedacted(command: string | null, redacted: string): boolean {
  if (!command) return false;
  const [head = '', ...pieces] = redacted.split('[REDACTED]');
  const tail = pieces.pop();
  if (tail === undefined) return command === head;
  let at = command.startsWith(head) ? head.length : Infinity;
  for (const piece of pieces) at = command.includes(piece, at) ? command.indexOf(piece, at) + piece.length : Infinity;
  return command.endsWith(tail) && at <= command.length - tail.length;
}

/** A run's sessions, found by id or by the time at which they opened. */
export class SessionIndex {
  private readonly byId = new Map<string, Session[]>();
  private readonly starts: number[];

  constructor(private readonly sessions: Session[]) {
    sessions.sort((a, b) => startOf(a) - startOf(b));
    this.starts = sessions.map(startOf);
    for (const session of sessions) this.byId.set(session.session, [...this.named(session.session), session]);
  }

  named(id: string): Session[] {
    return this.byId.get(id) ?? [];
  }

  openedBetween(from: number, to: number): Session[] {
    return this.sessions.slice(this.firstFrom(from), this.firstFrom(to + 1));
  }

  private firstFrom(time: number): number {
    return firstIndex(this.starts, (start) => start >= time);
  }
}

const labelsOf = (sessions: Session[]): string[] => sessions.map(({ label }) => label);

/**
 * MCP-red holds one channel for an id, so a call goes to the newest that had opened by the call's end, even while an older
 * one lingers. Attempts that share a channel are one session, which went on after the sidecar was away.
 */
function attemptOf(attempts: Session[], from: number, to: number): Attribution {
  const newest = attempts.findLast((session) => startOf(session) <= to);
  if (!newest) return oneOf(labelsOf(attempts), 'reused-session-id');
  const { channel } = newest.opening ?? {};
  const atStart = attempts.findLast((session) => session.opening?.channel === channel && startOf(session) <= from);
  return byRule((atStart ?? newest).label, 'tool-call-matches-attempt');
}

export function attribute(call: ToolCall, command: string | undefined, index: SessionIndex): Attribution {
  const [from, to] = [call.time - call.duration_ms, call.time];
  const named = index.named(call.session_id ?? '');
  if (named.length === 1) return identified(named[0]!.label, 'session-id');
  if (named.length > 1) return attemptOf(named, from, to);
  for (const allowance of command === undefined || call.session_id ? [] : CLOCK_ALLOWANCES_MS) {
    const matching = index
      .openedBetween(from - allowance, to + allowance)
      .filter((session) => matchesRedacted(readCommand(session), command!));
    if (matching.length === 1) return byRule(matching[0]!.label, 'tool-call-matches-command');
    if (matching.length > 1) return oneOf(labelsOf(matching), 'repeated-command');
  }
  return UNTIED;
}
