import { join } from 'node:path';
import { clock } from '../../../base/clock.js';
import { Note } from '../../store/note.js';
import type { Recording } from '../../store/recording.js';
import { decodePacct, PACCT_RECORD_SIZE } from '../../../formats/pacct.js';
import { LabPids } from './lab-pids.js';
import type { Owner, SourceContext } from '../source.js';
import { endOf, Follower, SpoolPosition } from '../spool/follower.js';
import { Outbox } from '../spool/outbox.js';
import { SPOOL, type FacilityStatus } from '../spool/status.js';
import type { Cause } from '../state.js';
import type { ArrivedMarker } from './markers.js';
import { MarkerExits } from './marker-exits.js';
import { ExpectedExits, type Exit } from './expected-exits.js';
import { RECORD_WAIT_US } from './proof.js';
import type { KernelGap, KernelState } from './state.js';

/**
 * A marker's accounting record is written before its second exec is audited, and the witness copies both logs alike, so
 * this is ample.
 */
const LATE_AFTER_US = 500_000;
/** A process is accounted once its memory has been freed, which takes seconds for a very large one. */
const SLOW_EXIT_US = 30_000_000;

export const UNACCOUNTED: Cause = {
  reason: 'no-canary',
  detail: 'an exit did not reach the spool: the kernel pauses accounting below 2% free disk, so free some',
};
const MISSING_EXIT: Cause = {
  reason: 'exit-unaccounted',
  detail: "audit saw a process exit, and accounting did not: see whether the spool's disk was full or frozen",
};
const TOO_MANY: Cause = { reason: 'too-many-processes', detail: 'the table of live processes was full' };

/**
 * Reads the spool's accounting file, but only as far as audit has been read, because audit says whose each process is.
 */
export class Accounting {
  private readonly pids = new LabPids((ses) => this.evicted(ses));
  private readonly exits = new ExpectedExits();
  private readonly cursor: Note<SpoolPosition>;
  private readonly follower: Follower;
  private readonly outbox: Outbox;
  private readonly markers = new MarkerExits();
  /** The sessions that already have a gap for processes that may be unknown. */
  private readonly sessionsWithGap = new WeakSet<Recording>();
  /** Since when the file has been read to its end without the awaited marker's record. */
  private waitingSinceUs?: number;
  private epoch?: string;
  /** The end of the latest gap. What went missing before it needs no other. */
  private gapEndUs = -Infinity;

  constructor(
    { settings, volume }: SourceContext,
    private readonly state: KernelState,
    private readonly lab: { ownerOf(ses: number): Owner; exited(pid: number): void; status(): FacilityStatus },
  ) {
    const path = join(settings.spool, SPOOL.pacct);
    this.outbox = new Outbox('pacct', volume);
    this.cursor = new Note(join(settings.state, 'pacct-cursor'), SpoolPosition);
    const [{ stored }, { last }] = [this.cursor, volume.journal.history];
    if (stored !== undefined || last) {
      const detail = 'a process that was running as the sidecar stopped is known again only by its next audited call';
      this.reportGap({ reason: 'sidecar-down', count: 'unknown', detail, fromMs: last?.atMs });
    }
    this.follower = new Follower(path, stored ?? endOf(path, PACCT_RECORD_SIZE), (reason, detail) =>
      this.reportGap({ reason, count: 'unknown', detail }),
    );
    this.cursor.save(this.follower.position);
  }

  get isLate(): boolean {
    return clock.monotonicUs() - (this.waitingSinceUs ?? Infinity) > LATE_AFTER_US;
  }

  addProcess(pid: number, ses: number, atMs: number, isSignalled?: boolean): void {
    this.pids.add(pid, ses, atMs, isSignalled);
  }

  expectExit(exit: Exit): void {
    this.exits.add(exit);
  }

  /** Whether a seal should still wait for the record of an exit that audit had reported by `untilUs`. */
  awaitsExit(untilUs: number): boolean {
    return this.exits.hasBetween(this.state.proven.us - RECORD_WAIT_US, untilUs);
  }

  /** Whether a process of the lab has a record that has not been read. Audit does not report one that a signal ends. */
  hasUnreadExit(): boolean {
    const bytes = this.follower.peek();
    for (let at = 0; at < bytes.length; at += PACCT_RECORD_SIZE) {
      if (this.pids.has(decodePacct(bytes, at)?.pid ?? -1)) return true;
    }
    return false;
  }

  expectMarkers(markers: ArrivedMarker[], status: FacilityStatus): void {
    if (this.isRunning(status)) this.markers.expect(markers);
  }

  /** Called at each tick of an outage, whose own gap covers the exits that go missing. */
  tickInOutage(): void {
    this.noteGap();
    this.expireExits(clock.monotonicUs() - SLOW_EXIT_US);
  }

  /** Returns false when there is nothing more to read for now. */
  pull(): boolean {
    const advanced = this.markers.isSearching && this.follower.pull((bytes) => this.read(bytes));
    if (advanced) this.cursor.save(this.follower.position);
    else if (this.markers.isSearching) this.waitingSinceUs ??= clock.monotonicUs();
    // The witness reports an interruption before it copies any later record, so its status is read after the marker's
    // record.
    if (this.markers.hasFound && this.isRunning(this.lab.status())) this.prove();
    return advanced;
  }

  /**
   * Reports a gap with no end: from `fromMs` on, some of a session's processes may be unknown, and their records are
   * then left out.
   */
  reportUnknownProcesses(recording: Recording, cause: Cause, fromMs?: number): void {
    if (this.sessionsWithGap.has(recording)) return;
    this.sessionsWithGap.add(recording);
    this.state.reportTo(recording, { ...cause, count: 'unknown', fromMs, toMs: null });
  }

  detach(recording: Recording): void {
    this.expireExits(this.state.proven.us - RECORD_WAIT_US, recording);
  }

  /** Stops at the last marker's own record: later ones may be of processes that audit has not reported yet. */
  private read(bytes: Buffer): number {
    let at = 0;
    for (; this.markers.isSearching && at + PACCT_RECORD_SIZE <= bytes.length; at += PACCT_RECORD_SIZE) {
      const record = decodePacct(bytes, at);
      if (!record) {
        this.reportGap({
          reason: 'bad-record',
          count: 1,
          detail: 'the kernel must write accounting records of version 3',
        });
        continue;
      }
      const ses = this.pids.take(record);
      if (ses !== undefined) {
        this.exits.account(record);
        this.outbox.add(this.lab.ownerOf(ses), bytes.toString('latin1', at, at + PACCT_RECORD_SIZE));
        this.lab.exited(record.pid);
      } else this.markers.see(record);
    }
    this.outbox.write();
    return at;
  }

  private isRunning({ epoch, cause }: FacilityStatus): boolean {
    if (cause) return false;
    if (this.epoch !== undefined && this.epoch !== epoch) this.reportInterruption({ reason: 'witness-restarted' });
    this.epoch = epoch;
    return true;
  }

  /** Accounting has no serials. The kernel's pause lasts 30 s or more, so some marker's record is always in it. */
  private prove(): void {
    const { found, missed } = this.markers.take();
    if (missed && missed.sent.us > this.gapEndUs) this.reportInterruption(UNACCOUNTED);
    this.waitingSinceUs = undefined;
    if (!this.state.presumedOk) this.noteGap();
    this.state.markerSettled(found.sent);
    this.expireExits(this.state.proven.us - SLOW_EXIT_US);
  }

  private expireExits(untilUs: number, recording?: Recording): void {
    const isDue = (ses: number): boolean => !recording || this.lab.ownerOf(ses) === recording;
    for (const { pid, ses, atMs, noticedUs, needsRecord } of this.exits.take(untilUs, isDue)) {
      this.pids.drop(pid, atMs);
      if (!needsRecord) continue;
      this.lab.exited(pid);
      if (noticedUs <= this.gapEndUs) continue;
      const owner = this.lab.ownerOf(ses);
      const gap = { ...MISSING_EXIT, count: 1, fromMs: atMs };
      if (typeof owner === 'object') this.state.reportTo(owner, gap);
      else this.state.reportToLab(gap);
    }
  }

  private evicted(ses: number): void {
    const owner = this.lab.ownerOf(ses);
    if (typeof owner === 'object') this.reportUnknownProcesses(owner, TOO_MANY);
    else this.state.reportToLab({ ...TOO_MANY, count: 1 });
  }

  /** Reports a gap, unless an outage's gap already covers it. */
  private reportInterruption(cause: Partial<Cause> & Pick<Cause, 'reason'>): void {
    if (this.state.presumedOk) this.reportGap({ ...cause, count: 'unknown' });
  }

  private reportGap(gap: KernelGap): void {
    this.noteGap();
    this.state.report(gap);
  }

  private noteGap(): void {
    this.gapEndUs = clock.monotonicUs();
    this.pids.noteGap(clock.wallMs());
  }
}
