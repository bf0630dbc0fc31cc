import { addTo } from '../../../base/groups.js';
import { firstIndex } from '../../../base/sorted.js';
import type { Session } from '../../../evidence/locate.js';
import type { ToolCall } from '../../../evidence/readers/mcp.js';
import { readCommand, startOf } from '../../../evidence/session.js';
import { byRule, identified, oneOf, UNTIED, type Attribution } from '../../model/event.js';

/** MCP-red and transcripts keep time by the host's clock. */
export const CLOCK_ALLOWANCE_MS = 5000;
/** The wider is tried only if the narrower finds nothing. */
const CLOCK_ALLOWANCES_MS = [0, CLOCK_ALLOWANCE_MS];

export const REDACTED = '[REDACTED]';

/** Whether a text is these pieces, with anything between them. */
export function hasPieces(text: string, pieces: readonly string[]): boolean {
  const [head = '', tail = ''] = [pieces[0], pieces.at(-1)];
  if (pieces.length < 2) return text === head;
  if (!text.startsWith(head) || !text.endsWith(tail)) return false;
  let at = head.length;
  for (const piece of pieces.slice(1, -1)) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return at <= text.length - tail.length;
}

/** MCP-red's redaction takes the quotes off options. */
export const withBareOptions = (command: string): string => command.replace(/(['"])(-[A-Za-z][\w-]{0,64})\1/g, '$2');

/** What redaction left of a command. MCP-red's puts a space between an option and a secret that was joined to it. */
export const piecesOf = (redacted: string): string[] =>
  redacted
    .split(REDACTED)
    .map((piece, index, all) => (index < all.length - 1 ? piece.replace(/(?<= -\w) $/, '') : piece));

/** Whether a command could have given this text, in which MCP-red has replaced secrets. */
export const matchesRedacted = (command: string | null, redacted: string): boolean =>
  !!command && hasPieces(withBareOptions(command), piecesOf(withBareOptions(redacted)));

/** A run's sessions, found by id or by the time at which they opened. */
export class SessionIndex {
  private readonly byId = new Map<string, Session[]>();
  private readonly starts: number[];

  constructor(private readonly sessions: Session[]) {
    sessions.sort((a, b) => startOf(a) - startOf(b));
    this.starts = sessions.map(startOf);
    for (const session of sessions) addTo(this.byId, session.session, session);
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
