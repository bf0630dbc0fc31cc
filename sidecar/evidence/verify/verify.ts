import type { PartCache } from '../journal-files.js';
import { locate, type Evidence } from '../locate.js';
import { endOf, startOf, type Session } from '../session.js';
import { keyId } from '../signature.js';
import type { AlteredFiles } from './altered-files.js';
import type { Confirmed } from './confirmed.js';
import { verdictOf, type Finding } from './findings.js';
import type { History, Interval } from './history.js';
import { Relevance } from './journal.js';
import { checkKeys, loadTrust } from './keys.js';
import { Journals } from './lab.js';
import { Measurer } from './measure.js';
import { missingOf, restOf } from './missing.js';
import { Roster } from './roster.js';
import { trustOf } from './trust.js';
import type { Verification } from './verification.js';
import { verifyOne, type Judged } from './verify-one.js';
import type { SharedState } from './shared-state.js';

export interface VerifyOptions {
  /** PEM keys to trust, in place of those pinned in the state folder. */
  keyFile?: string;
  confirmed?: Confirmed;
  /** The journal's parts that this process has parsed already. */
  cache?: PartCache;
}

export type { Verification };

/** A verification, with what it believed. */
export interface Examination {
  verification: Verification;
  /** What the sound journals say. */
  history: History;
  relevance: Relevance;
  /** A file that is not here is as it was signed, or is still growing. */
  files: AlteredFiles;
}

async function judge(
  pieces: Evidence[],
  { keyFile, confirmed, cache }: VerifyOptions,
): Promise<{ verification: Verification; shared: SharedState; last?: Judged }> {
  const trust = loadTrust(keyFile, pieces[0]?.stateDir);
  const shared: SharedState = {
    measurer: new Measurer(),
    journals: new Journals(cache),
    altered: new Map(),
    keys: new Set(),
    unsigned: new Map(),
    confirmed,
  };
  let last: Judged | undefined;
  const distinct = new Map<string, Finding>();
  const sessions = new Map<string, Verification['sessions'][number]>();
  const present = new Map<string, Session>();
  const reused = new Set<Session>();
  for (const piece of pieces) {
    if (piece.unreadable) throw piece.unreadable;
    for (const run of piece.layout === 'runs' ? piece.runs : [undefined]) {
      last = await verifyOne(run ? locate(run.folder) : piece, shared);
      const { findings, sessions: checked } = last;
      const bySubject = new Map<string, Finding[]>(checked.map(({ label }) => [label, []]));
      for (const each of findings) {
        distinct.set(JSON.stringify(each), each);
        bySubject.get(each.subject)?.push(each);
      }
      for (const { session, label, unverifiedBytes, isReused } of checked) {
        present.set(label, session);
        sessions.set(label, {
          label,
          folder: session.folder,
          verdict: verdictOf(bySubject.get(label)!),
          unverifiedBytes,
        });
        if (isReused) reused.add(session);
      }
    }
  }
  const findings = [...distinct.values(), ...checkKeys(shared.keys, trust)];
  const roster = new Roster([...present.values()]);
  const unread = {
    sessions: roster.channels.filter((attempts) => attempts.every((each) => reused.has(each))).length,
    segments: shared.measurer.known,
  };
  const found: Omit<Verification, 'summary'> = {
    verdict: verdictOf(findings),
    findings,
    sessions: [...sessions.values()],
    sessionCount: roster.channels.length,
    keys: [...shared.keys].map((key) => ({ id: keyId(key), publicKey: key, trusted: trust?.keys.has(key) ?? false })),
    trustFile: trust?.file ?? null,
    files: shared.measurer.files,
    bytes: shared.measurer.bytes,
    ...(unread.sessions + unread.segments > 0 && { unread }),
    unverifiedBytes: [
      ...[...sessions.values()].map((each) => each.unverifiedBytes),
      ...shared.unsigned.values(),
    ].reduce((sum, bytes) => sum + bytes, 0),
  };
  const [{ answer, changes, reasons }, missing] = [trustOf(found, roster), missingOf(found, roster)];
  const sentences = [...missing.map(({ says }) => says), restOf(found, missing, roster)].filter(Boolean);
  return {
    verification: {
      ...found,
      summary: { trust: [answer, changes, reasons].filter(Boolean).join(' '), missing: sentences },
    },
    shared,
    last,
  };
}

/** Verifies several pieces of evidence from one state folder or volume as one. */
export const verifyAll = async (pieces: Evidence[], options: VerifyOptions = {}): Promise<Verification> =>
  (await judge(pieces, options)).verification;

/** Verifies the evidence for a caller that goes on to read it, and must trust no more than `verify` does. */
export async function examineEvidence(evidence: Evidence, options: VerifyOptions = {}): Promise<Examination> {
  const { verification, shared, last } = await judge([evidence], options);
  const files = shared.altered;
  if (evidence.layout !== 'runs') return { verification, history: last!.history, relevance: last!.relevance, files };
  const history = shared.journals.ofAllRuns();
  return { verification, history, relevance: new Relevance(history, []), files };
}

/** Stands for the examination of a run that is still being written. It finds nothing, and vouches for nothing. */
export function unexamined({ sessions }: Evidence, history: History, run: string): Examination {
  const present = sessions.map((session) => ({
    run: session.run,
    interval: [startOf(session), endOf(session)] as Interval,
  }));
  const rest = { sessionCount: 0, files: 0, bytes: 0, unverifiedBytes: 0, summary: { trust: '', missing: [] } };
  return {
    verification: { verdict: 'incomplete', findings: [], sessions: [], keys: [], trustFile: null, ...rest },
    history,
    relevance: new Relevance(history, present, run),
    files: new Map(),
  };
}

export const verifyPath = async (path: string, options?: VerifyOptions): Promise<Verification> =>
  verifyAll([locate(path)], options);
