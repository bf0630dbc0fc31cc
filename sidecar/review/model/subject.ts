import { basename, join } from 'node:path';
import { isFile } from '../../evidence/files.js';
import type { GrowingVolume } from '../../evidence/growing/volume.js';
import { locate, unownedFiles, type Evidence, type Session } from '../../evidence/locate.js';
import { endOf, lastOf, pcapFiles, startOf } from '../../evidence/session.js';
import { examineEvidence, unexamined, type Examination, type VerifyOptions } from '../../evidence/verify/verify.js';
import { Logins } from './logins.js';
import { mayHaveNeighbours, neighboursIn, surroundingsOf } from './surroundings.js';
import { Trust } from './trust.js';

export interface OpenOptions extends VerifyOptions {
  /** The verb reads only the sessions' own folders, so nothing around them has to be verified. */
  alone?: boolean;
}

type UnownedFiles = ReturnType<typeof unownedFiles>;

const isRecorded = ({ opening }: Session): boolean => opening?.kind !== 'unrecorded';

/** The run's id. Its folder can be renamed, but its sessions keep the id that SSH carried. */
export const runIdOf = ({ sessions, runs }: Evidence): string | undefined =>
  sessions.find((session) => session.opening && isRecorded(session))?.run ?? runs[0]?.run;

/** What a review verb was asked about. Its layout is resolved and its files are verified once, when it is opened. */
export class Subject {
  /** Less the unrecorded logins that lie outside a run's time. */
  evidence!: Evidence;
  examination!: Examination;
  trust!: Trust;
  /** From the first session's start to the last one's end, which is infinite while one is open. */
  from = Infinity;
  to = 0;
  private byLabel = new Map<string, Session>();
  private cached: { surroundings?: Evidence; all?: Session[]; logins?: Logins; unowned?: UnownedFiles } = {};

  private constructor(
    private located: Evidence,
    private readonly options: OpenOptions,
    private readonly growing?: { volume: GrowingVolume; run: string },
  ) {}

  static async open(given: string | Evidence, options: OpenOptions = {}): Promise<Subject> {
    const subject = new Subject(typeof given === 'string' ? locate(given) : given, options);
    await subject.verify();
    return subject;
  }

  /** A run of a volume that is being written. A file of it may be cut at any byte, so nothing is verified yet. */
  static following(volume: GrowingVolume, run: string, options: OpenOptions = {}): Subject {
    const subject = new Subject(volume.evidenceOf(run), options, { volume, run });
    subject.trust = new Trust([]);
    subject.takeIn(subject.located);
    return subject;
  }

  get isFollowed(): boolean {
    return this.growing !== undefined;
  }

  /** On a live volume: finds the sessions that have opened or closed since. False if it is known that none has. */
  update(): boolean {
    const { growing, located } = this;
    const evidence = growing?.volume.evidenceOf(growing.run) ?? locate(located.path);
    if (evidence !== located) this.takeIn(evidence);
    return evidence !== located;
  }

  /** Verifies the evidence as it is now, and reads the journal again. */
  async verify(): Promise<void> {
    const { located, options } = this;
    this.examination = await examineEvidence(located, options);
    this.trust = new Trust([this.examination]);
    this.index();
    // `verify` of one session checks neither its neighbours nor the lab's own files.
    const readsLabFiles = located.layout === 'session' && located.labs.length > 0;
    const neighbours = options.alone ? [] : this.withNeighbours.slice(this.sessions.length);
    if (options.alone || (neighbours.length === 0 && !readsLabFiles)) return;
    const around = await examineEvidence({ ...located, layout: 'run', sessions: neighbours }, options);
    this.trust = new Trust([around, this.examination]);
    this.cached.unowned = undefined;
  }

  /** In the order in which they opened. */
  get sessions(): Session[] {
    return this.evidence.sessions;
  }

  get surroundings(): Evidence {
    return (this.cached.surroundings ??= this.growing?.volume.evidenceOf() ?? surroundingsOf(this.located));
  }

  /** Its own sessions, and then the others that were open in their time. */
  get withNeighbours(): Session[] {
    const { evidence, from, to } = this;
    return (this.cached.all ??= [
      ...evidence.sessions,
      ...(mayHaveNeighbours(evidence) ? neighboursIn(this.surroundings, evidence, from, to) : []),
    ]);
  }

  /** The files that no session owns. */
  get unowned(): UnownedFiles {
    return (this.cached.unowned ??= this.trustedCopies(this.evidence));
  }

  /** Of several copies of a file that no session owns, one that is as it was signed is taken. */
  trustedCopies(evidence: Evidence): UnownedFiles {
    const { trust } = this;
    return unownedFiles(evidence, (path) => (trust.wasAdded(path) ? undefined : -trust.wasChanged(path)));
  }

  /** The files of `_pcap/`, less those that hold only what the jobs of other runs did. */
  get labCaptures(): string[] {
    const runs = new Set(this.sessions.map(({ run }) => run));
    return this.unowned.packets.filter((path) => {
      const run = this.examination.history.segments.get(basename(path))?.run;
      return run === undefined || this.evidence.layout === 'volume' || runs.has(run);
    });
  }

  /** Where one of a session's files would be, as a list that is empty if the file there is no part of the evidence. */
  pathsOf({ folder }: Session, name: string): string[] {
    const path = join(folder, name);
    return this.trust.wasAdded(path) ? [] : [path];
  }

  /** The same, and empty too if there is no such file. */
  filesOf(session: Session, name: string): string[] {
    return this.pathsOf(session, name).filter(isFile);
  }

  pcapsOf({ folder }: Session): string[] {
    return pcapFiles(folder).filter((path) => !this.trust.wasAdded(path));
  }

  /** One of its own sessions. */
  find(label: string | null): Session | undefined {
    return label === null ? undefined : this.byLabel.get(label);
  }

  ownerOf(ses: number | undefined, time: number): Session | undefined {
    return this.logins.ownerOf(ses, time);
  }

  formatAt(time: number): number {
    return this.logins.formatAt(time);
  }

  /** Whether an interval touches the time that was asked about. */
  covers(from: number, to = from): boolean {
    const { layout } = this.evidence;
    return layout === 'volume' || layout === 'runs' || (from <= this.to && to >= this.from);
  }

  private get logins(): Logins {
    return (this.cached.logins ??= new Logins(this.withNeighbours, this.examination.history));
  }

  private takeIn(evidence: Evidence): void {
    const { growing } = this;
    this.located = evidence;
    if (growing) this.examination = unexamined(evidence, growing.volume.journal.history, growing.run);
    this.index();
  }

  private index(): void {
    const { located, examination } = this;
    const belongs = (session: Session): boolean =>
      located.layout !== 'run' ||
      isRecorded(session) ||
      examination.relevance.ofUnrecorded([startOf(session), lastOf(session)]);
    const sessions = located.sessions.filter(belongs);
    const recorded = sessions.filter((session) => session.opening && isRecorded(session));
    const timed = recorded.length > 0 ? recorded : sessions;
    this.evidence = { ...located, sessions };
    this.byLabel = new Map(sessions.map((session) => [session.label, session]));
    this.from = timed.reduce((first, session) => Math.min(first, startOf(session)), Infinity);
    this.to = timed.reduce((last, session) => Math.max(last, endOf(session)), 0);
    this.cached = {};
  }
}
