import * as z from 'zod';
import { FORMAT_VERSION, isId, SOURCES } from './layout.js';

/** UTC with milliseconds, as `Date.toISOString` writes it. */
const time = z.iso.datetime();
const count = z.number().int().nonnegative();
const sha256 = z.string().regex(/^[0-9a-f]{64}$/);
const id = z.string().refine(isId, 'expected an id');
const source = z.enum(SOURCES);
const format = count.min(1).max(FORMAT_VERSION);
const mode = z.enum(['enforce', 'observe']);
/** The base64 of an Ed25519 key's SPKI encoding. */
const publicKey = z.base64();
/** Relative, and never leading out of its folder. */
const file = z.string().refine((path) => path.split('/').every(isId), 'expected a relative path');

export const Gap = z.object({
  source,
  from: time,
  /** Null if the gap had not ended when this was written. */
  to: time.nullable(),
  reason: z.string(),
  /** While `to` is null, the count so far. */
  count: z.union([count, z.literal('unknown')]),
  unit: z.enum(['bytes', 'packets', 'records', 'sessions']),
  /** In the journal: runs that this gap counts against, whatever the time of their other sessions. */
  runs: z.array(id).optional(),
  detail: z.string().optional(),
  /** The hash of terminal bytes that flowed past the session's limit. */
  sha256: sha256.optional(),
});
export type Gap = z.infer<typeof Gap>;

export const Digest = z.object({ size: count, sha256 });
export type Digest = z.infer<typeof Digest>;
const digests = z.record(file, Digest);

/** How to read one source's timestamps, measured when the session opened. */
export const ClockContext = z.object({
  source,
  domain: z.string(),
  clock: z.string(),
  resolutionUs: z.number(),
  synchronization: z.enum(['synchronized', 'unsynchronized', 'unknown']),
  offsetUs: z.number().nullable(),
  uncertaintyUs: z.number().nullable(),
  measuredAt: time,
});
export type ClockContext = z.infer<typeof ClockContext>;

export const Denial = z.object({ missing: z.array(source), mode });
export type Denial = z.infer<typeof Denial>;

export const End = z.object({
  reason: z.enum(['exit', 'disconnect', 'policy', 'wrapper-lost', 'protocol', 'shutdown', 'interrupted', 'unrecorded']),
  code: z.number().int().nullable(),
  /** A name such as `SIGTERM`. */
  signal: z.string().nullable(),
});
export type End = z.infer<typeof End>;

/** `id` is random, and tells apart recordings of one name: from two labs, or before and after a prune. */
const identity = { id, run: id, session: id, attempt: count.min(1) };

export const Opening = z.object({
  format,
  ...identity,
  trace: id.nullable(),
  /** Random for each SSH channel. Attempts that share it are one session, resumed after the sidecar was away. */
  channel: id.nullable(),
  kind: z.enum(['pty', 'pipes', 'unrecorded']),
  /** The origin of `pty/timing`. */
  openedAt: time,
  /** Null for an interactive shell. */
  command: z.string().nullable(),
  /** The exact bytes, given only when they are not UTF-8. */
  commandBase64: z.base64().optional(),
  term: z.string().nullable(),
  cols: count,
  rows: count,
  peer: z.object({ pid: count, uid: count, gid: count }).nullable(),
  loginUid: count,
  /** The kernel's boot id. Audit session numbers and pids mean something only within one. */
  bootId: z.string(),
  forwarding: z.boolean(),
  /** The channel closes when the shell exits, so a job's later output is neither delivered nor recorded. */
  closeOnExit: z.literal(true).optional(),
  /** What Kali had been given, and the protections that this took away. */
  exposed: z.object({ by: z.array(z.string()), voids: z.array(z.string()) }).optional(),
  /** Programs on the host that also got this session's audit records, such as `journald`. */
  auditReaders: z.array(z.string()).optional(),
  clocks: z.array(ClockContext),
  publicKey,
});
export type Opening = z.infer<typeof Opening>;

/** What chain.ts adds to each line of `events.jsonl` and of the journal. */
export const Link = z.object({ seq: count, prev: sha256.nullable(), at: time });
export type Link = z.infer<typeof Link>;

const entry = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

/** A later line with the same `id` takes this one's place. With `withdrawn`, it turned out that nothing was lost. */
export const GapLine = entry('gap', { ...Gap.shape, id: id.optional(), withdrawn: z.literal(true).optional() });
export type GapLine = z.infer<typeof GapLine>;
const clockStep = entry('clock-step', { stepMs: z.number() });
/** Rotation or `prune` removed this file. For rotation, a gap says what it held. */
const dropped = entry('dropped', { file, ...Digest.shape });

export const SessionEvent = z.discriminatedUnion('type', [
  entry('open', Opening.shape),
  /**
   * Lists the files that grew since the checkpoint before. What the first `synced` lines describe is on the disk itself,
   * and the sources had handed over all that came before `writtenUpTo`.
   */
  entry('checkpoint', { files: digests, synced: count.optional(), writtenUpTo: time.optional() }),
  entry('audit-session', { ses: count }),
  entry('denial', Denial.shape),
  GapLine,
  clockStep,
  dropped,
  entry('close', End.shape),
]);
export type SessionEvent = z.infer<typeof SessionEvent>;

export const Manifest = Opening.extend({
  closedAt: time,
  end: End,
  auditSession: count.nullable(),
  denials: z.array(Denial),
  gaps: z.array(Gap),
  clockSteps: z.array(z.object({ at: time, stepMs: z.number() })),
  /** For each source: what it recorded, in its gaps' unit, and the sum of those gaps. */
  totals: z.record(source, z.object({ recorded: Gap.shape.count, lost: Gap.shape.count })),
  /** Sessions that were open at the same time. In format 1, this one's pcap holds their packets too. */
  overlaps: z.object({ runs: z.array(id), sessions: z.array(z.string()), unlisted: count }),
  /** Every file but the manifest, `events.jsonl` included. */
  files: digests,
});
export type Manifest = z.infer<typeof Manifest>;

/** What the line describes may not be on the disk itself, until a `synced` line covers it. */
const pending = z.literal(true).optional();

/** The lines that can still matter when a part of the journal ends. */
const carriedEntries = [
  entry('open', identity),
  /** `manifest` is the hash of the manifest's bytes. */
  entry('seal', { ...identity, manifest: sha256, reason: End.shape.reason, pending }),
  /** A power cut took some of this session's bytes, so any seal that it had no longer holds. */
  entry('cut', identity),
  /**
   * A file of `_audit/`, `_proc-acct/` or `_pcap/`, by its first path. Until `final`, it may grow. With `run`, it holds
   * only that run's. With `recovered`, this is what a boot found of it after a crash.
   */
  entry('segment', {
    file,
    ...Digest.shape,
    final: z.boolean(),
    run: id.optional(),
    pending,
    recovered: z.literal(true).optional(),
  }),
  GapLine,
] as const;
export const Carried = z.intersection(z.discriminatedUnion('type', carriedEntries), Link);
export type Carried = z.infer<typeof Carried>;

/** The first line of every part of the journal but the first. It holds all that a boot needs of the earlier ones. */
export const PartHeader = entry('part', {
  format,
  publicKey,
  /** Names the chain, by its first line. */
  chain: z.string().regex(/^[0-9a-f]{16}$/),
  number: count.min(1),
  /** The length of the index, and a hash that each of its lines extends. */
  index: z.object({ size: count, hash: sha256 }),
  /** The time in the name of the newest segment so far. */
  newestSegment: count,
  carried: z.array(Carried),
});
export type PartHeader = z.infer<typeof PartHeader>;

/** A line of the index: how one of the journal's older parts ends, and what it is about. */
export const IndexLine = z.object({
  end: Link.pick({ seq: true, prev: true }),
  /** The intervals that its lines are about, in epoch milliseconds. */
  spans: z.array(z.tuple([z.number(), z.number()])),
  /** Short hashes of its runs, segments and unrecorded logins, with spaces between. */
  names: z.string(),
});
export type IndexLine = z.infer<typeof IndexLine>;

export const JournalEntry = z.discriminatedUnion('type', [
  /** The key that it names signs this line and those that follow, up to the next boot. */
  entry('boot', { format, version: z.string(), bootId: z.string(), publicKey }),
  /** The sidecar had taken no logins from `since` on. */
  entry('stop', { reason: z.string(), since: time.optional() }),
  PartHeader,
  ...carriedEntries,
  /** With `unstored`, the session never had a record on the volume, and a gap counts it. */
  entry('prune', { ...identity, unstored: z.literal(true).optional() }),
  /** What the lines from `from` up to, but not including, `synced` describe is on the disk itself. */
  entry('synced', { from: count, synced: count }),
  /**
   * With `claimedAt`, a wrapper decided it then, while the sidecar was away. That comes from Kali, and nothing confirms
   * it.
   */
  entry('denial', { run: id, session: id, ...Denial.shape, claimedAt: time.optional() }),
  entry('override', { run: id, mode: mode.nullable(), expiresAt: time.nullable() }),
  /** An unfinished last line was cut off at boot. */
  entry('torn', { base64: z.base64() }),
  /** The chain starts again here. `kept` is the damaged journal, or null if it was gone. */
  entry('fork', { kept: file.nullable(), reason: z.string() }),
  clockStep,
  dropped,
]);
export type JournalEntry = z.infer<typeof JournalEntry>;
