import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { readAccount } from '../../evidence/account.js';
import { readIfFile } from '../../evidence/files.js';
import { LAB_FOLDERS, NOT_COPIED, PUBLIC_KEY_FILE, sessionFolder, stampOf } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import type { OnUnreadable } from '../../evidence/readers/chunks.js';
import type { PcapPacket } from '../../formats/packets/pcap-file.js';
import type { Gap } from '../../evidence/schema.js';
import { endOf, startOf } from '../../evidence/session.js';
import { intervalOfGap, overlap, type Interval } from '../../evidence/verify/history.js';
import { CaptureMerge } from '../model/packets.js';
import type { Subject } from '../model/subject.js';

/** Times from several CPUs run backwards by far less than this. */
const DISORDER_MS = 1000;
/** A segment is named as its first packet is stored, and no packet waits this long for that. */
const STORING_MS = 60_000;

/** Why some of a window's traffic may be missing: for the sake of other sessions, or of the lab's own capture. */
export type Shortfall =
  | { why: 'absent' | 'copied-open' | 'has-gap' | 'altered'; sessions: string[] }
  | { why: 'no-lab-capture' | 'short-lab-capture' | 'lab-gap'; sessions?: undefined };

const intervalOf = (session: Session): Interval => [startOf(session), endOf(session)];
const losesIn = (interval: Interval, gap: Gap): boolean =>
  gap.source === 'packets' && gap.reason !== NOT_COPIED && overlap(interval, intervalOfGap(gap));

/** All of Kali's traffic in one session's time, from every capture that holds some of it. */
export class Window {
  readonly shortfalls: Shortfall[];
  private readonly interval: Interval;
  private readonly sessions: Session[];
  private readonly labs: string[];
  private readonly labFiles: string[];

  constructor(
    private readonly subject: Subject,
    private readonly session: Session,
  ) {
    const interval = (this.interval = intervalOf(session));
    const { surroundings } = subject;
    const { publicKey } = readAccount(session.folder).opening ?? {};
    // One state folder can hold the runs of several labs.
    this.sessions = surroundings.sessions.filter(
      (other) =>
        other.opening?.kind !== 'unrecorded' &&
        overlap(interval, intervalOf(other)) &&
        readAccount(other.folder).opening?.publicKey === publicKey,
    );
    this.labs = surroundings.labs.filter(
      (lab) => lab === surroundings.path || readIfFile(join(lab, PUBLIC_KEY_FILE))?.includes(publicKey ?? '\0'),
    );
    this.labFiles = subject.trustedCopies({ ...surroundings, labs: this.labs, sessions: [] }).packets;
    this.shortfalls = [...this.ofOtherSessions(), ...this.ofLab()];
  }

  /** Each packet once, in order of time. */
  *packets(onUnreadable: OnUnreadable): Generator<PcapPacket> {
    const { subject, interval } = this;
    const lists = [
      ...this.sessions.map((session) => subject.pcapsOf(session)),
      ...this.labFiles.filter((path) => this.mayHold(path)).map((file) => [file]),
    ];
    const captures = lists.map((files, index) => ({
      name: `${index}`,
      session: undefined,
      files,
      isFinished: true,
      onUnreadable,
    }));
    // A session's times are cut to the millisecond.
    const [fromUs, toUs] = [interval[0] * 1000, (interval[1] + 1) * 1000];
    for (const { packet } of new CaptureMerge(subject.trust.limitOf).read(captures, toUs + DISORDER_MS * 1000)) {
      if (packet.timeUs >= fromUs && packet.timeUs < toUs) yield packet;
    }
  }

  private mayHold(segment: string): boolean {
    return stampOf(segment) - STORING_MS <= this.interval[1];
  }

  private ofOtherSessions(): Shortfall[] {
    const { subject, session, interval } = this;
    const others = this.sessions.filter(({ folder }) => folder !== session.folder);
    const those = (test: (other: Session) => boolean): string[] => others.filter(test).map(({ label }) => label);
    const present = new Set(this.sessions.map((other) => sessionFolder(other)));
    const journalled = [...subject.examination.history.sessions.values()].filter(
      (other) => other.run !== LAB_FOLDERS.unrecorded && overlap(interval, other.interval),
    );
    const listed = readAccount(session.folder).manifest?.overlaps.sessions ?? [];
    const isCopy = subject.surroundings.layout !== 'volume';
    const found = [
      {
        why: 'absent',
        sessions: [...new Set([...listed, ...journalled.map(sessionFolder)])].filter((name) => !present.has(name)),
      },
      { why: 'copied-open', sessions: those((other) => isCopy && !other.seal && other.run !== session.run) },
      {
        why: 'has-gap',
        sessions: those(({ folder }) => readAccount(folder).gaps.some((gap) => losesIn(interval, gap))),
      },
      { why: 'altered', sessions: those((other) => subject.trust.isAltered(other)) },
    ] as const;
    return found.filter(({ sessions }) => sessions.length > 0);
  }

  private *ofLab(): Generator<Shortfall> {
    const { history } = this.subject.examination;
    const { seal, opening } = this.session;
    const sizes = new Map(this.labFiles.map((path) => [basename(path), lstatSync(path).size]));
    const isShort = (name: string): boolean => (sizes.get(name) ?? -1) < history.segmentDigests.get(name)!.at(-1)!.size;
    const hasShortFile = [...history.segments].some(
      ([name, { file, dropped }]) =>
        file.startsWith(LAB_FOLDERS.packets) && !dropped && this.mayHold(name) && isShort(name),
    );
    if (this.labs.length === 0) yield { why: 'no-lab-capture' };
    else if (hasShortFile || (seal && !history.sessions.get(opening?.id ?? '')?.seal))
      yield { why: 'short-lab-capture' };
    if (history.gaps.some(({ gap }) => gap && losesIn(this.interval, gap))) yield { why: 'lab-gap' };
  }
}
