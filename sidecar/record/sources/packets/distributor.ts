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
import { SocketHistory } from './socket-history.js';
import { Owners } from './owners.js';
import { endOf, isTruncated, RECORD_HEADER_BYTES, timeMsOf } from '../../../formats/packets/pcap.js';
import type { Batch } from './stream.js';
import type { Tables } from './tables.js';

/**
 * Audit is asked to catch up once `ask` bytes of packets wait. Past `most`, the oldest are stored without waiting for
 * it.
 */
const WAITING_BYTES = { ask: 2 * 1024 * 1024, most: 16 * 1024 * 1024 };
/** A wrapper makes its first audited call within milliseconds of its session's start. */
const BINDING_US = 250_000;
const BINDING_POLL_MS = 2;
const TABLE_EVERY_US = 1_000_000;

type Context = Pick<SourceContext, 'settings' | 'volume' | 'isBehind'>;

/**
 * Holds packets until audit has reported every call before them, and then stores each with the sessions that can own
 * it.
 */
export class Distributor {
  /** Stores all that has been given so far. */
  readonly storeWaiting = coalesced(() => this.storeWithAudit());
  readonly history: SocketHistory;
  private readonly captures: Captures;
  private readonly owners: Owners;
  private readonly waiting: (Batch & { link: Link })[] = [];
  /** Packets from `SshdWatch`, which are merged into tcpdump's by their time. */
  private readonly sshdPortPackets: { bytes: Buffer; link: Link }[] = [];
  private waitingBytes = 0;
  /** How many batches have ever been added. */
  private batchCount = 0;
  private isAuditDown = false;
  private readonly askAudit = coalesced(async () => {
    this.isAuditDown = !(await this.kernel.caughtUp());
  });
  private tableReadUs = 0;
  /** Whether Kali has a raw socket that may belong to a session whose sockets are unknown. */
  private hasUnknownSniffer = false;
  private readonly clockWatch = new ClockWatch((isBack) => {
    this.captures.followClock();
    // A socket from before a step back seems not to have been made yet.
    if (isBack) this.captures.markUntraced();
  });

  constructor(
    private readonly context: Context,
    private readonly kernel: KernelView,
    private readonly tables: Tables,
    header: () => Buffer,
  ) {
    const captures = (this.captures = new Captures(context, header));
    const history = (this.history = new SocketHistory(({ owner }) => owner && captures.markUntraced(owner)));
    this.owners = new Owners(history, context.settings.sshPort, tables);
    kernel.listen({
      call(owner, event) {
        // A login that was never relayed has no pcap.
        const isUnrecorded = typeof owner === 'object' && owner.opening.kind === 'unrecorded';
        captures.bind(owner, history.call(isUnrecorded ? undefined : owner, event));
      },
      exited: (pid) => history.processes.accounted(pid, clock.wallMs()),
      lost: () => captures.markUntraced(),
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
    if (capture?.ses !== undefined) this.history.processes.closed(capture.ses, recording.opening.run);
    return capture?.writer.written ?? 0;
  }

  add(batch: Batch, link: Link): void {
    const last = this.waiting.at(-1);
    // Audit's answer covers only the packets from before it was asked, so a batch must not grow meanwhile.
    const canJoin =
      last?.bytes === batch.bytes && last.end === batch.start && !this.storeWaiting.busy() && !last.release;
    if (canJoin && !batch.release) last.end = batch.end;
    else {
      this.waiting.push({ ...batch, link });
      this.batchCount++;
    }
    this.waitingBytes += batch.end - batch.start;
    if (this.waitingBytes === 0) this.store(this.batchCount, 'untraced');
    if (this.waitingBytes >= WAITING_BYTES.ask && !this.storeWaiting.busy()) void this.storeWaiting();
    this.makeRoom();
  }

  addSshdPortPacket(bytes: Buffer, link: Link): void {
    this.sshdPortPackets.push({ bytes, link });
    this.waitingBytes += bytes.length;
    this.makeRoom();
  }

  tick(): void {
    this.clockWatch.check();
    if (this.waiting.length > 0 && !this.storeWaiting.busy()) void this.storeWaiting();
    // Audit is asked even while no packet waits, so that a session which opens after an outage has ended is not marked
    // as untraced.
    if (this.isAuditDown && !this.askAudit.busy()) void this.askAudit();
  }

  /** Stores all that waits. Every packet from before `provenMs` has been added. */
  async flush(provenMs: number): Promise<void> {
    if (this.waitingBytes > 0) await this.storeWaiting();
    if (this.sshdPortPackets.length > 0) {
      this.storeSshdPortPacketsUpTo(provenMs + 1, 'untraced');
      this.captures.commit();
    }
    this.forget(provenMs);
  }

  forget(storedMs: number): void {
    this.owners.forget(storedMs);
  }

  private makeRoom(): void {
    while (this.waitingBytes > WAITING_BYTES.most) {
      if (this.waiting.length > 0) this.store(this.batchCount - this.waiting.length + 1, 'all');
      else {
        this.storeSshdPortPacketsUpTo(Infinity, 'all');
        this.captures.commit();
      }
    }
  }

  private async storeWithAudit(): Promise<void> {
    const [batchCount, askedUs] = [this.batchCount, clock.monotonicUs()];
    // While audit is down, each question can take seconds.
    if (!this.isAuditDown) await this.askAudit();
    while (!this.isAuditDown && this.captures.awaitsBinding(clock.monotonicUs() - BINDING_US, askedUs)) {
      await sleep(BINDING_POLL_MS);
      await this.askAudit();
    }
    while (this.isAuditDown && this.context.isBehind()) await new Promise(setImmediate);
    if (this.isAuditDown) this.captures.markUntraced();
    this.readTables();
    this.store(batchCount, 'untraced');
    if (this.waitingBytes >= WAITING_BYTES.ask) void this.storeWaiting();
  }

  private readTables(): void {
    const isDue = clock.monotonicUs() - this.tableReadUs > TABLE_EVERY_US;
    if (isDue) this.tableReadUs = clock.monotonicUs();
    if (this.history.wantsTable(isDue)) this.history.readTable(this.tables.udp());
    if (isDue || !this.hasUnknownSniffer)
      this.hasUnknownSniffer = this.captures.hasUntraced && this.tables.hasRawSockets();
  }

  /**
   * Stores the waiting batches among the first `batchCount`. `among` are the sessions that get the packets which no call
   * explains.
   */
  private store(batchCount: number, among: 'untraced' | 'all'): void {
    const batches = this.waiting.splice(0, Math.max(0, this.waiting.length - (this.batchCount - batchCount)));
    const isStepped = this.clockWatch.check();
    for (const { bytes, start, end, link } of batches) {
      for (let at = start; at < end; at = endOf(bytes, at)) {
        const atMs = timeMsOf(bytes, at);
        if (this.sshdPortPackets.length > 0) this.storeSshdPortPacketsUpTo(atMs, among);
        this.storeOne(link, bytes, at, atMs, isStepped ? 'all' : among);
      }
      this.waitingBytes -= end - start;
    }
    this.captures.commit();
    for (const { release } of batches) release?.();
  }

  private storeSshdPortPacketsUpTo(atMs: number, among: 'untraced' | 'all'): void {
    let count = 0;
    for (const { bytes, link } of this.sshdPortPackets) {
      if (timeMsOf(bytes, 0) > atMs) break;
      this.storeOne(link, bytes, 0, timeMsOf(bytes, 0), among);
      this.waitingBytes -= bytes.length;
      count++;
    }
    if (count > 0) this.sshdPortPackets.splice(0, count);
  }

  private storeOne(link: Link, bytes: Buffer, at: number, atMs: number, among: 'untraced' | 'all'): void {
    const { owners, captures } = this;
    const end = endOf(bytes, at);
    owners.find(link, bytes, at + RECORD_HEADER_BYTES, end, atMs);
    if (owners.isHealthCheck) return;
    captures.begin(bytes, at, end, atMs, isTruncated(bytes, at));
    const hasOwners = this.give(owners.holders);
    this.give(owners.sniffers);
    // A login that was never relayed has no pcap, and another session's is no place to keep its only copy.
    if (!hasOwners) captures.giveToLab();
    if (!owners.isExplained || !hasOwners) captures.copyTo(among);
    else if (this.hasUnknownSniffer) captures.copyTo('untraced');
    else if (owners.lostCallMs < Infinity) captures.copyToSessionsWithGap(owners.lostCallMs);
    captures.end();
  }

  /**
   * Gives the packet to each holder's owner. Returns false if one has none, as in a session that has just gone on after
   * the sidecar was away.
   */
  private give(holders: readonly Holder[]): boolean {
    let areKnown = true;
    for (let index = 0; index < holders.length; index++)
      areKnown = this.captures.give(holders[index]!.login.owner) && areKnown;
    return areKnown;
  }
}
