import { clock, Watchdog } from '../../../base/clock.js';
import { LOOPBACK_REFUSED } from '../../../evidence/gaps.js';
import { CaptureError } from '../../../base/errors.js';
import type { Recording } from '../../store/recording.js';
import { coalesced } from '../coalesced.js';
import type { KernelView } from '../kernel/view.js';
import type { Relayed, Source, SourceContext } from '../source.js';
import { SourceState, type Cause } from '../state.js';
import { Distributor } from './distributor.js';
import { Markers } from './markers.js';
import { SshdWatch } from './sshd-watch.js';
import { DEFAULT_FILE_HEADER, linkTypeOf } from '../../../formats/packets/pcap.js';
import type { Counts } from '../../../formats/packets/tcpdump-counts.js';
import { PcapStream } from './stream.js';
import { tables } from './tables.js';
import { causeOf, Tcpdump, type Consumer } from './tcpdump.js';

/** Longer than the second after which the kernel hands over a block that is not full. */
const SILENCE_LIMIT_MS = 2000;
const FLUSH_LIMIT_MS = 8000;
const RESEND_MARKER_MS = 250;
const TICKS_BETWEEN_FLUSHES = { busy: 2, idle: 10 };
/** Every packet has been read after this long, even while no marker proves it. */
const MAX_DELIVERY_MS = 60_000;

const HUNG: Cause = { reason: 'tcpdump-hung', detail: 'tcpdump does not report its drops, and is being restarted' };
const NO_MARKER: Cause = { reason: 'no-canary', detail: 'a marker did not come through: is loopback up in Kali?' };
const NO_LOOPBACK: Cause = { ...NO_MARKER, detail: LOOPBACK_REFUSED };

/** Reads one tcpdump's stream, and proves that nothing is missing from it. */
export class PacketSource implements Source {
  readonly states: SourceState[];
  private readonly state: SourceState;
  /** Set while Kali has left this network namespace. */
  kaliGone?: Cause;
  private readonly checkSoon = coalesced(() => this.check());
  private readonly markers = new Markers();
  private readonly distributor: Distributor;
  private readonly tcpdump: Tcpdump;
  private sshdWatch?: SshdWatch;
  private stream?: PcapStream;
  /** The counts that tcpdump will report if no packet has passed since the last marker. */
  private quietCounts: Counts = { received: -1, dropped: 0 };
  /** Whether a caller, such as a seal, has asked for the next check. */
  private isAsked = false;
  private waiting?: { watchdog: Watchdog; abort(): void };
  private ticks = 0;

  constructor(
    private readonly context: SourceContext,
    kernel: KernelView,
  ) {
    this.state = new SourceState('packets', { domain: 'wall', clock: 'CLOCK_REALTIME', resolutionUs: 1 }, context);
    this.states = [this.state];
    this.distributor = new Distributor(context, kernel, tables, () => this.header);
    this.watchSshd();
    this.tcpdump = new Tcpdump(context.settings.sshPort, context.log, {
      started: () => this.consumer(),
      exited: (cause) => {
        this.state.fail(cause);
        this.waiting?.abort();
      },
    });
  }

  attach(recording: Recording, relayed?: Relayed): void {
    if (!relayed) return;
    this.distributor.attach(recording, relayed.openedUs, Boolean(relayed.request?.away));
    this.state.attached.add(recording);
  }

  detach(recording: Recording): void {
    recording.count('packets', this.distributor.detach(recording));
    this.state.detach(recording);
  }

  flush(): Promise<void> {
    this.isAsked = true;
    return this.checkSoon();
  }

  tick(): void {
    const period = TICKS_BETWEEN_FLUSHES[this.distributor.isBusy || !this.state.ok ? 'busy' : 'idle'];
    if (++this.ticks % period === 0 && !this.checkSoon.busy()) void this.checkSoon();
    else this.distributor.tick();
    if (!this.state.ok) this.distributor.forget(clock.wallMs() - MAX_DELIVERY_MS);
  }

  /** tcpdump does not empty its ring as it exits. The journal's gap for the time that follows starts at the stop. */
  async stop(): Promise<void> {
    if (this.state.ok) await this.flush();
    const counts = this.state.ok ? await this.unlessSilent(this.tcpdump.counts()) : undefined;
    if (counts && counts.received !== this.quietCounts.received) this.state.lose('sidecar-stopped', 'unknown');
    await this.tcpdump.service.stop();
    await this.tcpdump.drained;
    await this.distributor.flush(clock.wallMs());
  }

  private get header(): Buffer {
    return this.stream?.header ?? DEFAULT_FILE_HEADER;
  }

  /** Starts the capture on sshd's port, unless it runs already. Returns the cause if it cannot. */
  private watchSshd(): Cause | undefined {
    const { sshPort } = this.context.settings;
    try {
      this.sshdWatch ??= new SshdWatch(sshPort, tables, {
        linkType: () => linkTypeOf(this.header),
        packet: (record, link) => this.distributor.addSshdPortPacket(record, link),
        sessionListensSinceMs: () => this.distributor.history.listenedSinceMs(sshPort),
      });
      return undefined;
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      return causeOf('', { code: error.code });
    }
  }

  private consumer(): Consumer {
    this.quietCounts = { received: -1, dropped: 0 };
    const stream: PcapStream = (this.stream = new PcapStream({
      isOwn: (link, bytes, start, end) => this.markers.recognise(link, bytes, start, end),
      batch: (batch) => this.distributor.add(batch, stream.link!),
    }));
    let isBroken = false;
    const took = (count: number): void => {
      this.waiting?.watchdog.feed();
      try {
        if (!isBroken) stream.took(count);
      } catch (error) {
        if (!(error instanceof CaptureError)) throw error;
        isBroken = true;
        if (this.stream === stream) this.tcpdump.service.killHung();
      }
    };
    return { room: () => stream.room(), took };
  }

  /** Undefined if tcpdump exits, falls silent or takes too long first. */
  private async unlessSilent<T>(promise: Promise<T>): Promise<T | undefined> {
    let abort!: () => void;
    const aborted = new Promise<undefined>((resolve) => (abort = () => resolve(undefined)));
    const [watchdog, limit] = [new Watchdog(SILENCE_LIMIT_MS, abort), new Watchdog(FLUSH_LIMIT_MS, abort)];
    this.waiting = { watchdog, abort };
    const result = await Promise.race([promise, aborted]);
    for (const timer of [watchdog, limit]) timer.cancel();
    this.waiting = undefined;
    return result;
  }

  /**
   * Sends markers until one arrives, since a full ring drops them like any other packet. Returns whether exactly one
   * marker and its fillers were sent, or undefined if none arrived.
   */
  private async awaitMarker(): Promise<boolean | undefined> {
    let resend: NodeJS.Timeout | undefined;
    const arrived = new Promise<boolean>((resolve) => {
      let once = true;
      void this.markers.send().then((allSent) => resolve(allSent && once));
      resend = setInterval(() => {
        once = false;
        void this.markers.send().then(() => resolve(false));
      }, RESEND_MARKER_MS);
    });
    return this.unlessSilent(arrived).finally(() => clearInterval(resend));
  }

  private async check(): Promise<void> {
    const [startedMs, { stream, tcpdump, isAsked }] = [clock.wallMs(), this];
    this.isAsked = false;
    const isRunning = (): boolean => this.stream === stream && tcpdump.service.pid !== undefined;
    const cause = await this.emptyRing(isAsked, isRunning);
    const unwatched = this.watchSshd();
    const dropped = this.sshdWatch?.flush();
    if (dropped) this.state.lose('kernel-drop', dropped, "on sshd's port, where some may have been a login's");
    await this.distributor.flush(startedMs);
    if (!isRunning()) return;
    const fault = cause ?? unwatched ?? this.kaliGone;
    if (fault) this.state.fail(fault);
    else this.state.prove(startedMs);
    if (fault === HUNG) tcpdump.service.killHung();
  }

  /** Counts the drops, and waits until every packet up to now has been read. Returns what kept it from that. */
  private async emptyRing(isAsked: boolean, isRunning: () => boolean): Promise<Cause | undefined> {
    const counts = await this.unlessSilent(this.tcpdump.counts());
    if (!counts) return HUNG;
    const { received, dropped } = this.quietCounts;
    // tcpdump's counters are 32 bits wide.
    if (counts.dropped !== dropped) this.state.lose('kernel-drop', (counts.dropped - dropped) >>> 0);
    this.quietCounts = counts;
    if (counts.received === received) this.stream?.shrink();
    // If a filler went missing, a real packet could make up the expected count. So a seal trusts that count only when
    // every filler has come.
    if (counts.received === received && (!isAsked || this.markers.areAllBack)) return undefined;
    const allSent = await this.awaitMarker();
    if (isRunning())
      this.quietCounts = { ...counts, received: allSent ? (counts.received + Markers.COUNTED) >>> 0 : -1 };
    if (allSent !== undefined) return undefined;
    return this.markers.wasRefused ? NO_LOOPBACK : NO_MARKER;
  }
}
