import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { plural } from '../../base/amounts.js';
import { readAccount } from '../../evidence/account.js';
import { readIfFile } from '../../evidence/files.js';
import { LAB_FOLDERS, PUBLIC_KEY_FILE, sessionFolder, stampOf } from '../../evidence/layout.js';
import { locate, STATE, unownedFiles, type Evidence, type Session } from '../../evidence/locate.js';
import type { Gap } from '../../evidence/schema.js';
import { endOf, pcapFiles, startOf } from '../../evidence/session.js';
import { NOT_COPIED } from '../../evidence/layout.js';
import type { StoredPacket } from '../../evidence/readers/pcap.js';
import { overlap, type Interval } from '../../evidence/verify/history.js';
import { mergeCaptures, type Capture } from './packets.js';
import { readJournals } from '../model/subject.js';

const MAX_NAMED = 3;
/** Times from several CPUs run backwards by far less than this. */
const DISORDER_MS = 1000;
/** A segment is named as its first packet is stored, and no packet waits this long for that. */
const STORING_MS = 60_000;

const some = (names: string[]): string =>
  names.slice(0, MAX_NAMED).join(', ') + (names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '');
const spanOf = (session: Session): Interval => [startOf(session), endOf(session)];
const losesIn = (span: Interval, { source, reason, from, to }: Gap): boolean =>
  source === 'packets' && reason !== NOT_COPIED && overlap(span, [Date.parse(from), to ? Date.parse(to) : Infinity]);

/** All the evidence that lies around a session: its volume, or the runs that were harvested beside its own. */
function evidenceAround(evidence: Evidence): Evidence {
  const [run] = evidence.runs;
  if (!run) return evidence;
  if (!run.harvested) return locate(evidence.labs[0] ?? run.folder);
  return locate(basename(dirname(run.folder)) === STATE.runs ? dirname(run.folder) : run.folder);
}

/** All of Kali's traffic in one session's time, from every capture that holds some of it. */
export class Window {
  /** Why some of that traffic may be missing. */
  readonly shortfalls: string[] = [];
  private readonly span: Interval;
  private readonly sessions: Session[];
  private readonly segments: string[];

  constructor(evidence: Evidence, session: Session) {
    const span = (this.span = spanOf(session));
    const { opening, manifest } = readAccount(session.folder);
    const around = evidenceAround(evidence);
    // One state folder can hold the runs of several labs.
    const accounts = around.sessions
      .filter((other) => other.opening?.kind !== 'unrecorded' && overlap(span, spanOf(other)))
      .map((other) => ({ other, ...readAccount(other.folder) }))
      .filter((account) => account.opening?.publicKey === opening?.publicKey);
    const labs = around.labs.filter(
      (lab) => lab === around.path || readIfFile(join(lab, PUBLIC_KEY_FILE))?.includes(opening?.publicKey ?? '\0'),
    );
    this.sessions = accounts.map(({ other }) => other);
    const held = unownedFiles({ ...around, labs, sessions: [] }).packets;
    this.segments = held.filter((path) => stampOf(path) - STORING_MS <= span[1]);

    const { history } = readJournals({ ...evidence, labs });
    const present = new Set(this.sessions.map((other) => sessionFolder(other)));
    const journalled = [...history.sessions.values()].filter(
      (other) => other.run !== LAB_FOLDERS.unrecorded && overlap(span, other.span),
    );
    const absent = [...new Set([...(manifest?.overlaps.sessions ?? []), ...journalled.map(sessionFolder)])];
    this.note(
      absent.filter((name) => !present.has(name)),
      'open in that time, and not here: harvest every run',
    );
    const isStale = (other: Session): boolean =>
      !other.seal && around.layout !== 'volume' && other.run !== session.run && other !== session;
    this.note(
      this.sessions.filter(isStale).map(({ label }) => label),
      'copied while open: harvest every run again',
    );
    const lossy = accounts.filter(
      ({ other, gaps }) => other.folder !== session.folder && gaps.some((gap) => losesIn(span, gap)),
    );
    this.note(
      lossy.map(({ other }) => other.label),
      'with packets lost in that time: verify says which',
    );

    const sizes = new Map(held.map((path) => [basename(path), lstatSync(path).size]));
    const isShort = (name: string): boolean => (sizes.get(name) ?? -1) < history.segmentDigests.get(name)!.at(-1)!.size;
    const short = [...history.segments].filter(
      ([name, { file, dropped }]) =>
        file.startsWith(LAB_FOLDERS.packets) && !dropped && stampOf(name) - STORING_MS <= span[1] && isShort(name),
    );
    const folder = `${LAB_FOLDERS.packets}/`;
    if (labs.length === 0) this.shortfalls.push(`the lab's own capture, ${folder}, is not here: harvest the run`);
    else if (short.length > 0 || (session.seal && !history.sessions.get(opening?.id ?? '')?.seal))
      this.shortfalls.push(`this copy of the lab's own capture, ${folder}, is not whole: harvest the run again`);
    if (history.gaps.some((hole) => hole.gap && losesIn(span, hole.gap)))
      this.shortfalls.push("the lab's journal has a gap in its packets in that time: verify says which");
  }

  /** Each packet once, in order of time. */
  *packets(onProblem: Capture['onProblem']): Generator<StoredPacket> {
    const lists = [...this.sessions.map(({ folder }) => pcapFiles(folder)), ...this.segments.map((file) => [file])];
    // A session's times are cut to the millisecond.
    const [fromUs, toUs] = [this.span[0] * 1000, (this.span[1] + 1) * 1000];
    for (const { packet } of mergeCaptures(lists.map((files) => ({ session: undefined, files, onProblem })))) {
      if (packet.timeUs > toUs + DISORDER_MS * 1000) return;
      if (packet.timeUs >= fromUs && packet.timeUs < toUs) yield packet;
    }
  }

  private note(names: string[], fate: string): void {
    if (names.length > 0) this.shortfalls.push(`${plural(names.length, 'other session')} (${some(names)}) ${fate}`);
  }
}
