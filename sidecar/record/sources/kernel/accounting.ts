import { join } from 'node:path';
import { clock } from '../../../base/clock.js';
import { Note } from '../../store/note.js';
import type { Recording } from '../../store/recording.js';
import { decodePacct, PACCT_RECORD_SIZE } from '../../../formats/pacct.js';
import { Ties } from '../pacct/ties.js';
import type { Owner, SourceContext } from '../source.js';
import { endOf, Follower, Position } from '../spool/follower.js';
import { Outbox } from '../spool/outbox.js';
import { SPOOL, type Part } from '../spool/status.js';
import type { Cause } from '../state.js';
import type { ArrivedCanary } from './canaries.js';
import { CanaryExits } from './canary-exits.js';
import { Exits } from './exits.js';
import { PATIENCE_US } from './proof.js';
import type { KernelLoss, KernelState } from './state.js';

/** A canary is accounted before it is audited to the end, and the witness copies both logs alike. */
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

/** Reads the spool's accounting file, as far as audit has told whose each process is. */
export class Accounting {
  private readonly ties = new Ties((ses) => this.evicted(ses));
  private readonly exits = new Exits();
  private readonly cursor: Note<Position>;
  private readonly follower: Follower;
  private readonly outbox: Outbox;
  private readonly canaries = new CanaryExits();
  private readonly untied = new WeakSet<Recording>();
  private stuckSinceUs?: number;
  private epoch?: string;
  private lostUntilUs = -Infinity;

  constructor(
    { settings, volume }: SourceContext,
    private readonly state: KernelState,
    private readonly lab: { ownerOf(ses: number): Owner; exited(pid: number): void; status(): Part },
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

  tie(...tie: Parameters<Ties['add']>): void {
    this.ties.add(...tie);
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

  follow(canaries: ArrivedCanary[], status: Part): void {
    if (this.isRunning(status)) this.canaries.expect(canaries);
  }

  /** Called while an outage's gap is open. */
  idle(): void {
    this.noteHole();
    this.expireExits(clock.monotonicUs() - SLOW_EXIT_US);
  }

  /** Returns false when there is nothing more to read for now. */
  pull(): boolean {
    const advanced = this.canaries.isSearching && this.follower.pull((bytes) => this.read(bytes));
    if (advanced) this.cursor.save(this.follower.position);
    else if (this.canaries.isSearching) this.stuckSinceUs ??= clock.monotonicUs();
    // The witness tells of an interruption before it copies any later record, so its status is read after the canary's.
    if (this.canaries.hasFound && this.isRunning(this.lab.status())) this.prove();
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
    let at = 0;
    for (; this.canaries.isSearching && at + PACCT_RECORD_SIZE <= bytes.length; at += PACCT_RECORD_SIZE) {
      const record = decodePacct(bytes, at);
      if (!record) {
        this.lose({ reason: 'bad-record', count: 1, detail: 'the kernel must write accounting records of version 3' });
        continue;
      }
      const ses = this.ties.take(record);
      if (ses !== undefined) {
        this.exits.account(record);
        this.outbox.add(this.lab.ownerOf(ses), bytes.subarray(at, at + PACCT_RECORD_SIZE));
        this.lab.exited(record.pid);
      } else this.canaries.see(record);
    }
    this.outbox.write();
    return at;
  }

  private isRunning({ epoch, cause }: Part): boolean {
    if (cause) return false;
    if (this.epoch !== undefined && this.epoch !== epoch) this.interrupt({ reason: 'witness-restarted' });
    this.epoch = epoch;
    return true;
  }

  /** Accounting has no serials. The kernel's pause lasts 30 s or more, so some canary's record is always in it. */
  private prove(): void {
    const { found, missed } = this.canaries.take();
    if (missed && missed.sent.us > this.lostUntilUs) this.interrupt(UNACCOUNTED);
    this.stuckSinceUs = undefined;
    if (!this.state.presumedOk) this.noteHole();
    this.state.pass(found.sent);
    this.expireExits(this.state.proven.us - SLOW_EXIT_US);
  }

  private expireExits(untilUs: number, recording?: Recording): void {
    const isDue = (ses: number): boolean => !recording || this.lab.ownerOf(ses) === recording;
    for (const { pid, ses, atMs, noticedUs, isOwed } of this.exits.take(untilUs, isDue)) {
      this.ties.drop(pid, atMs);
      if (!isOwed) continue;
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
