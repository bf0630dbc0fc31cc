import type { SourceName } from '../../evidence/layout.js';
import type { Position } from '../../evidence/readers/cursor.js';

/** APTL's association methods. */
export type Tie = 'explicit_identifier' | 'declared_rule' | 'time_window_candidate' | 'gap_or_unknown';

/** How an event is tied to a session. Sessions are named by their labels. */
export interface Attribution {
  /** Set only by an identifier or a rule, and never by nearness in time. */
  session: string | null;
  tie: Tie;
  /** The identifier, rule or window that the tie rests on. */
  basis?: string;
  candidates?: string[];
}

export const UNTIED: Attribution = { session: null, tie: 'gap_or_unknown' };

export const identified = (session: string, basis: string): Attribution => ({
  session,
  tie: 'explicit_identifier',
  basis,
});

export const byRule = (session: string, basis: string): Attribution => ({ session, tie: 'declared_rule', basis });

export function oneOf(sessions: string[], basis: string): Attribution {
  if (sessions.length === 0) return UNTIED;
  return { session: null, tie: 'time_window_candidate', basis, candidates: [...new Set(sessions)].sort() };
}

export const sessionsOf = ({ session, candidates = [] }: Attribution): string[] => (session ? [session] : candidates);

/** What a process runs. Long arguments are not copied into each of its events: `argvOf` reads them from the evidence. */
export type Command = { argv: string[] } | { execAt: Position } | { program: string };

/** The process that acted. */
export interface Actor {
  pid: number;
  command: Command;
  /** The event of its exec, if that was recorded. */
  ref?: string;
}

/** A process that listens on a Unix socket, as tmux does. Other sessions can have it run their commands. */
export interface Server {
  socket: string;
  /** The session that started it. */
  session: string;
  /** When it took the socket's name. */
  since: number;
  /** The other sessions that had connected to it by the event's time, the latest first. */
  clients?: string[];
}

/** The serving side of connections. Ports are inclusive ranges. */
export interface Target {
  host: string;
  ports: [number, number][];
  /** The ports that accepted or answered. For a protocol without ports, an empty list says that the host did. */
  answered?: number[];
}

export interface Exit {
  code: number | null;
  signal: string | null;
}

export type EventSourceName = SourceName | 'mcp' | 'journal';

/** What events of every kind have. Nothing in an event is redacted, and nothing is a sentence. */
export interface EventBase<Kind extends string = string> extends Attribution {
  kind: Kind;
  /** An id made from the evidence, which `correlate` uses too. */
  ref: string;
  source: EventSourceName;
  /** Its first record. */
  at: Position;
  /** Epoch milliseconds. */
  time: number;
  until?: number;
  /** Seconds into its session's terminal recording. */
  offset?: number;
  /** It happened once its session had closed. */
  late?: true;
  /** `verify` finds its session, or the file that it comes from, altered. */
  altered?: true;
  /** It is as `timeline` has it, and comes beside the unfolded events that it stands for. */
  isFolded?: true;
  actor?: Actor;
  /** Its process is this server, or descends from it. */
  server?: Server;
}

/** An event that is one audited call, or several like it. */
export interface CallEvent<Kind extends string = string> extends EventBase<Kind> {
  syscall?: string;
  pid?: number;
  uid?: number;
  /** An errno's name. */
  error?: string;
  /** Records or arguments of its audit event are missing. */
  incomplete?: true;
}
