import type { SourceName } from '../../evidence/layout.js';

export const KINDS = ['session', 'command', 'connection', 'file', 'flow', 'tool-call', 'claim', 'gap'] as const;
/** Each `sudo` makes six claims, which say less than its exec does. */
export const USUAL_KINDS = KINDS.filter((kind) => kind !== 'claim');
export type Kind = (typeof KINDS)[number];

/** APTL's association methods. */
export type Tie = 'explicit_identifier' | 'declared_rule' | 'time_window_candidate' | 'gap_or_unknown';

/** How a row is tied to a session. Sessions are named by their labels. */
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

/** The process that acted. */
export interface Actor {
  pid: number;
  /** Its command line, shortened. */
  command: string;
  /** The row of its exec, if that was recorded. */
  ref?: string;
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

/** What a file change may have touched besides its paths. As a symbol's value it is in no output. */
export const REACH = Symbol('reach');
export interface Reach {
  /** After it, files can change under other names or with no record. */
  detour?: string;
  /** The device and inode of a file that is older than the evidence, and to which unknown links may lead. */
  older?: string;
  /** The same of the folder in which it made or removed a name. */
  folder?: string;
  /** It is a rename, which changes every path below its own. */
  movesContents?: boolean;
}

/** One thing that happened. Every text in it has been redacted. */
export interface Row extends Attribution {
  /** An id made from the evidence, which `correlate` uses too. */
  ref: string;
  /** Epoch milliseconds. */
  time: number;
  until?: number;
  /** Seconds into its session's terminal recording. */
  offset?: number;
  kind: Kind;
  source: SourceName | 'mcp' | 'journal';
  text: string;
  /** It happened once its session had closed. */
  late?: true;
  actor?: Actor;
  parent?: Actor;
  /** Its parent had exited. `parent` is the nearest command that it is known to descend from. */
  orphan?: true;

  syscall?: string;
  argv?: string[];
  exe?: string;
  cwd?: string;
  pid?: number;
  ppid?: number;
  uid?: number;
  /** For a command, this and `cpuMs` come from process accounting. */
  exit?: Exit;
  cpuMs?: number;
  /** An errno's name, or a gap's reason. */
  error?: string;
  /** Records or arguments of its audit event are missing. */
  incomplete?: true;

  /** Absolute, or `?/NAME` where the folder is unknown. */
  paths?: string[];
  /** Other paths that the evidence shows to lead to the same files. */
  aliases?: string[];
  /** The kernel did not give the whole path: it is that of the open which the descriptor appears to come from. */
  inferred?: true;
  [REACH]?: Reach;

  protocol?: string;
  /** The host that began the exchange, where that is known. */
  client?: string;
  targets?: Target[];
  /** The calls or flows that the row stands for. */
  count?: number;
  packets?: number;
  bytes?: number;
}

export type Emit = (row: Row) => void;
