import { join } from 'node:path';
import { clock } from '../../clock.js';
import { Note } from '../../store/note.js';
import type { Recording } from '../../store/recording.js';
import { decodePacct, PACCT_RECORD_SIZE, type PacctRecord } from '../pacct/record.js';
import { Ties } from '../pacct/ties.js';
import type { Owner, SourceContext } from '../source.js';
import { endOf, Follower, Position } from '../spool/follower.js';
import { Outbox } from '../spool/outbox.js';
import { SPOOL, type Part } from '../spool/status.js';
import type { Cause } from '../state.js';
import type { ArrivedCanary } from './canaries.js';
import { Exits } from './exits.js';
import { PATIENCE_US } from './proof.js';
import type { KernelLoss, KernelState } from './state.js';

const MARKER_AGE_MS = 3000;
/** A canary is accounted before it has been sent to the end, so only a copy of the host's file can be late at all. */
const LATE_AFTER_US = 500_000;
/** A process is accounted once its memory has been freed, which takes seconds for a very large one. */
const SLOW_EXIT_US = 30_000_000;
const MAX_MARKERS = 1024;

export const UNACCOUNTED: Cause = {
  reason: 'no-canary',
  detail: 'an exit did not reach the spool: the kernel pauses accounting below 2% free disk, so free some',
};
const MISSING_EXIT: Cause = {
  reason: 'exit-unaccounted',
  detail: "audit saw a process exit, and accounting did not: see whether the spool's disk was full or frozen",
};
const TOO_MANY: Cause = { reason: 'too-many-processes', detail: 'the table of live processes was full' };

const isMarker = ({ flags, exitCode }: PacctRecord): boolean => flags.forkedOnly && exitCode === 127;

/** Reads the spool's accounting file, as far as audit has told whose each process is. */
export class Accounting {
  private readonly ties = new Ties((ses) => this.evicted(ses));
  private readonly exits = new Exits();
  private readonly cursor: Note<Position>;
  private readonly follower: Follower;
  private readonly outbox: Outbox;
  /** The canaries that audit has settled, and whose own records are still to come. */
  private readonly awaited: ArrivedCanary[] = [];
  /** The starts of markers that were passed in the search for an earlier one, by pid. */
  private readonly passed = new Map<number, number>();
  private readonly untied = new WeakSet<Recording>();
  private stuckSinceUs?: number;
  private epoch?: string;
  private lostUntilUs = -Infinity;

  constructor(
    { settings, volume }: SourceContext,
    private readonly state: KernelState,
    private readonly lab: { ownerOf(ses: number): Owner; exited(pid: number): void },
  ) {
    const path = join(settings.spool, SPOOL.pacct);
    this.outbox = new Outbox('pacct', volume);
    this.cursor = new Note(join(settings.state, 'pacct-cursor'), Position);
    const [{ stored }, { last }] = [this.cursor, volume.journal.history];
    if (stored !== undefined || last) {
      const detail = 'a process that was running as the sidecar stopped is known again only by its next audited call';
      this.lose({ reason: 'sidecar-down', count: 'unknown', detail, fromMs: last?.atMs });
    }
    this.follower = new Follower(path, stored ?? endOf(path, PACCT_RECORD_SIZE), (reason, detail) =>
      this.lose({ reason, count: 'unknown', detail }),
    );
    this.cursor.save(this.follower.position);
  }

  get isLate(): boolean {
    return clock.monotonicUs() - (this.stuckSinceUs ?? Infinity) > LATE_AFTER_US;
  }

  tie(pid: number, ses: number, atMs: number): void {
    this.ties.add(pid, ses, atMs);
  }

  expectExit(...exit: Parameters<Exits['add']>): void {
    this.exits.add(...exit);
  }

  /** Whether an exit that audit had told of by `untilUs` may still be accounted in time for a seal. */
  awaitsExit(untilUs: number): boolean {
    return this.exits.hasBetween(this.state.proven.us - PATIENCE_US, untilUs);
  }

  /** Audit says nothing of a process that a signal ends. */
  hasUnreadExit(): boolean {
    const bytes = this.follower.peek();
    for (let at = 0; at < bytes.length; at += PACCT_RECORD_SIZE) {
      if (this.ties.has(decodePacct(bytes, at)?.pid ?? -1)) return true;
    }
    return false;
  }

  follow(canaries: ArrivedCanary[], { epoch }: Part): void {
    if (this.epoch !== undefined && this.epoch !== epoch) this.interrupt({ reason: 'witness-restarted' });
    this.epoch = epoch;
    this.awaited.push(...canaries);
    this.awaited.splice(0, this.awaited.length - MAX_MARKERS);
  }

  /** Called while an outage's gap is open. */
  idle(): void {
    this.noteHole();
    this.expireExits(clock.monotonicUs() - SLOW_EXIT_US);
  }

  /** Returns false when there is nothing more to read for now. */
  pull(): boolean {
    this.reachPassed();
    if (this.awaited.length === 0) return false;
    const advanced = this.follower.pull((bytes) => this.read(bytes));
    if (advanced) this.cursor.save(this.follower.position);
    else this.stuckSinceUs ??= clock.monotonicUs();
    this.reachPassed();
    return advanced;
  }

  /** From `fromMs` on, some of a session's processes may be unknown, and their records are then left out. */
  untie(recording: Recording, cause: Cause, fromMs?: number): void {
    if (this.untied.has(recording)) return;
    this.untied.add(recording);
    this.state.reportTo(recording, { ...cause, count: 'unknown', fromMs, toMs: null });
  }

  detach(recording: Recording): void {
    this.expireExits(this.state.proven.us - PATIENCE_US, recording);
  }

  /** Stops at the last canary's own record: later ones may be of processes that audit has not told of yet. */
  private read(bytes: Buffer): number {
    let [at, isReached] = [0, false];
    for (; !isReached && at + PACCT_RECORD_SIZE <= bytes.length; at += PACCT_RECORD_SIZE) {
      const record = decodePacct(bytes, at);
      if (!record) {
        this.lose({ reason: 'bad-record', count: 1, detail: 'the kernel must write accounting records of version 3' });
        continue;
      }
      const ses = this.ties.take(record);
      if (ses !== undefined) {
        this.exits.delete(record.pid);
        this.outbox.add(this.lab.ownerOf(ses), bytes.subarray(at, at + PACCT_RECORD_SIZE));
        this.lab.exited(record.pid);
      } else if (isMarker(record)) isReached = this.pass(record);
    }
    this.outbox.write();
    return at;
  }

  private pass({ pid, start }: PacctRecord): boolean {
    this.passed.delete(pid);
    if (this.passed.set(pid, start * 1000).size > MAX_MARKERS) this.passed.delete(this.passed.keys().next().value!);
    return this.awaited.at(-1)!.pid === pid;
  }

  private reachPassed(): void {
    const hasPassed = ({ pid, sent }: ArrivedCanary): boolean => (this.passed.get(pid) ?? 0) > sent.ms - MARKER_AGE_MS;
    for (let index; (index = this.awaited.findIndex(hasPassed)) >= 0;) this.reach(index);
  }

  /** Accounting has no serials. The kernel's pause lasts 30 s or more, so some canary's record is always in it. */
  private reach(index: number): void {
    const canaries = this.awaited.splice(0, index + 1);
    if (index > 0 && canaries.at(-2)!.sent.us > this.lostUntilUs) this.interrupt(UNACCOUNTED);
    this.stuckSinceUs = undefined;
    if (!this.state.presumedOk) this.noteHole();
    this.state.pass(canaries.at(-1)!.sent);
    this.expireExits(this.state.proven.us - SLOW_EXIT_US);
  }

  private expireExits(untilUs: number, recording?: Recording): void {
    const isDue = (ses: number): boolean => !recording || this.lab.ownerOf(ses) === recording;
    for (const { pid, ses, atMs, noticedUs } of this.exits.take(untilUs, isDue)) {
      this.ties.drop(pid, atMs);
      this.lab.exited(pid);
      if (noticedUs <= this.lostUntilUs) continue;
      const owner = this.lab.ownerOf(ses);
      const loss = { ...MISSING_EXIT, count: 1, fromMs: atMs };
      if (typeof owner === 'object') this.state.reportTo(owner, loss);
      else this.state.reportToLab(loss);
    }
  }

  private evicted(ses: number): void {
    const owner = this.lab.ownerOf(ses);
    if (typeof owner === 'object') this.untie(owner, TOO_MANY);
    else this.state.reportToLab({ ...TOO_MANY, count: 1 });
  }

  /** A known outage already covers it. */
  private interrupt(cause: Partial<Cause> & Pick<Cause, 'reason'>): void {
    if (this.state.presumedOk) this.lose({ ...cause, count: 'unknown' });
  }

  private lose(loss: KernelLoss): void {
    this.noteHole();
    this.state.report(loss);
  }

  private noteHole(): void {
    this.lostUntilUs = clock.monotonicUs();
    this.ties.noteHole(clock.wallMs());
  }
}
