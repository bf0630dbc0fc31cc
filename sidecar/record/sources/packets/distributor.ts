import { setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../../base/clock.js';
import type { Recording } from '../../store/recording.js';
import { coalesced } from '../coalesced.js';
import type { KernelView } from '../kernel/view.js';
import type { SourceContext } from '../source.js';
import { Captures } from './captures.js';
import { ClockWatch } from './clock-watch.js';
import type { Link } from '../../../formats/packets/links.js';
import type { Holder } from './holders.js';
import { Ledger } from './ledger.js';
import { Owners } from './owners.js';
import { endOf, isTruncated, RECORD_HEADER_BYTES, timeMsOf } from '../../../formats/packets/pcap.js';
import type { Batch } from './stream.js';
import type { Tables } from './tables.js';

/** Audit is asked once this much waits. Past the larger amount, the oldest packets go without its word. */
const WAITING_BYTES = { ask: 2 * 1024 * 1024, most: 16 * 1024 * 1024 };
/** A wrapper makes its first audited call within milliseconds of its session's start. */
const BINDING_US = 250_000;
const BINDING_POLL_MS = 2;
const TABLE_EVERY_US = 1_000_000;

type Context = Pick<SourceContext, 'settings' | 'volume' | 'isBehind'>;

/** Holds packets until audit has told of every call before them, and then stores each with those that can own it. */
export class Distributor {
  /** Stores all that has been given so far. */
  readonly settle = coalesced(() => this.storeWithAudit());
  readonly ledger: Ledger;
  private readonly captures: Captures;
  private readonly owners: Owners;
  private readonly waiting: (Batch & { link: Link })[] = [];
  /** Single records from a second stream, which go in among the others by their time. */
  private readonly extra: { bytes: Buffer; link: Link }[] = [];
  private waitingBytes = 0;
  private given = 0;
  private isAuditDown = false;
  private readonly askAudit = coalesced(async () => {
    this.isAuditDown = !(await this.kernel.caughtUp());
  });
  private tableReadUs = 0;
  private hasUnknownTap = false;
  private readonly clockWatch = new ClockWatch((isBack) => {
    this.captures.followClock();
    // A socket from before a step back seems not to have been made yet.
    if (isBack) this.captures.loseTrack();
  });

  constructor(
    private readonly context: Context,
    private readonly kernel: KernelView,
    private readonly tables: Tables,
    header: () => Buffer,
  ) {
    const captures = (this.captures = new Captures(context, header));
    const ledger = (this.ledger = new Ledger(({ owner }) => owner && captures.loseTrack(owner)));
    this.owners = new Owners(ledger, context.settings.sshPort, tables);
    kernel.listen({
      call(owner, event) {
        // A login that was never relayed has no pcap.
        const isUnrecorded = typeof owner === 'object' && owner.opening.kind === 'unrecorded';
        captures.bind(owner, ledger.call(isUnrecorded ? undefined : owner, event));
      },
      exited: (pid) => ledger.processes.accounted(pid, clock.wallMs()),
      lost: () => captures.loseTrack(),
    });
  }

  get isBusy(): boolean {
    return this.captures.size > 0;
  }

  /** A session that goes on after the sidecar was away has sockets that this process never saw made. */
  attach(recording: Recording, openedUs: number, isResumed: boolean): void {
    this.captures.attach(recording, openedUs, isResumed);
  }

  /** Returns how many packets its pcap holds. */
  detach(recording: Recording): number {
    const capture = this.captures.detach(recording);
    if (capture?.ses !== undefined) this.ledger.processes.closed(capture.ses, recording.opening.run);
    return capture?.writer.written ?? 0;
  }

  add(batch: Batch, link: Link): void {
    const last = this.waiting.at(-1);
    // A batch that audit has been asked about must not grow.
    const canJoin = last?.bytes === batch.bytes && last.end === batch.start && !this.settle.busy() && !last.release;
    if (canJoin && !batch.release) last.end = batch.end;
    else this.given += Math.sign(this.waiting.push({ ...batch, link }));
    this.waitingBytes += batch.end - batch.start;
    if (this.waitingBytes === 0) this.store(this.given, 'untraced');
    if (this.waitingBytes >= WAITING_BYTES.ask && !this.settle.busy()) void this.settle();
    this.makeRoom();
  }

  addExtra(bytes: Buffer, link: Link): void {
    this.extra.push({ bytes, link });
    this.waitingBytes += bytes.length;
    this.makeRoom();
  }

  tick(): void {
    this.clockWatch.check();
    if (this.waiting.length > 0 && !this.settle.busy()) void this.settle();
    // Only a new answer ends an outage, and a session that opens after its end should not suffer from it.
    if (this.isAuditDown && !this.askAudit.busy()) void this.askAudit();
  }

  /** Everything from before `provenMs` has been given. */
  async flush(provenMs: number): Promise<void> {
    if (this.waitingBytes > 0) await this.settle();
    if (this.extra.length > 0) {
      this.storeExtraUpTo(provenMs + 1, 'untraced');
      this.captures.commit();
    }
    this.forget(provenMs);
  }

  forget(storedMs: number): void {
    this.owners.forget(storedMs);
  }

  private makeRoom(): void {
    while (this.waitingBytes > WAITING_BYTES.most) {
      if (this.waiting.length > 0) this.store(this.given - this.waiting.length + 1, 'all');
      else {
        this.storeExtraUpTo(Infinity, 'all');
        this.captures.commit();
      }
    }
  }

  private async storeWithAudit(): Promise<void> {
    const [given, askedUs] = [this.given, clock.monotonicUs()];
    // While audit is down, each question can take seconds.
    if (!this.isAuditDown) await this.askAudit();
    while (!this.isAuditDown && this.captures.awaitsBinding(clock.monotonicUs() - BINDING_US, askedUs)) {
      await sleep(BINDING_POLL_MS);
      await this.askAudit();
    }
    while (this.isAuditDown && this.context.isBehind()) await new Promise(setImmediate);
    if (this.isAuditDown) this.captures.loseTrack();
    this.readTables();
    this.store(given, 'untraced');
    if (this.waitingBytes >= WAITING_BYTES.ask) void this.settle();
  }

  private readTables(): void {
    const isDue = clock.monotonicUs() - this.tableReadUs > TABLE_EVERY_US;
    if (isDue) this.tableReadUs = clock.monotonicUs();
    if (this.ledger.wantsTable(isDue)) this.ledger.readTable(this.tables.udp());
    if (isDue || !this.hasUnknownTap) this.hasUnknownTap = this.captures.hasUntraced && this.tables.hasRawSockets();
  }

  /** Stores the batches up to the `given`th. `among` are the sessions that get what no call accounts for. */
  private store(given: number, among: 'untraced' | 'all'): void {
    const batches = this.waiting.splice(0, Math.max(0, this.waiting.length - (this.given - given)));
    const isStepped = this.clockWatch.check();
    for (const { bytes, start, end, link } of batches) {
      for (let at = start; at < end; at = endOf(bytes, at)) {
        const atMs = timeMsOf(bytes, at);
        if (this.extra.length > 0) this.storeExtraUpTo(atMs, among);
        this.storeOne(link, bytes, at, atMs, isStepped ? 'all' : among);
      }
      this.waitingBytes -= end - start;
    }
    this.captures.commit();
    for (const { release } of batches) release?.();
  }

  private storeExtraUpTo(atMs: number, among: 'untraced' | 'all'): void {
    let count = 0;
    for (const { bytes, link } of this.extra) {
      if (timeMsOf(bytes, 0) > atMs) break;
      this.storeOne(link, bytes, 0, timeMsOf(bytes, 0), among);
      this.waitingBytes -= bytes.length;
      count++;
    }
    if (count > 0) this.extra.splice(0, count);
  }

  private storeOne(link: Link, bytes: Buffer, at: number, atMs: number, among: 'untraced' | 'all'): void {
    const { owners, captures } = this;
    const end = endOf(bytes, at);
    owners.find(link, bytes, at + RECORD_HEADER_BYTES, end, atMs);
    if (owners.isHealthCheck) return;
    captures.begin(bytes, at, end, atMs, isTruncated(bytes, at));
    const hasOwners = this.give(owners.holders);
    this.give(owners.listeners);
    // A login that was never relayed has no pcap, and another session's is no place to keep its only copy.
    if (!hasOwners) captures.giveToLab();
    if (!owners.isExplained || !hasOwners) captures.share(among);
    else if (this.hasUnknownTap) captures.share('untraced');
    else if (owners.lostCallMs < Infinity) captures.shareWithLost(owners.lostCallMs);
    captures.end();
  }

  /** Returns false if one of them is of no known session, as are those of a session that has just been taken up again. */
  private give(holders: readonly Holder[]): boolean {
    let areKnown = true;
    for (let index = 0; index < holders.length; index++)
      areKnown = this.captures.give(holders[index]!.login.owner) && areKnown;
    return areKnown;
  }
}
