import { statSync } from 'node:fs';
import { join } from 'node:path';
import { clock, Watchdog } from '../../clock.js';
import { CaptureError } from '../../errors.js';
import { pcapSegment } from '../../evidence/layout.js';
import { EvidenceFile } from '../../store/file.js';
import type { Recording } from '../../store/recording.js';
import { stampOf } from '../../store/unowned.js';
import { coalesced } from '../coalesced.js';
import type { KernelView } from '../kernel/view.js';
import type { Relayed, Source, SourceContext } from '../source.js';
import { SourceState, type Cause } from '../state.js';
import { borrowsPort } from './filter.js';
import { Markers } from './markers.js';
import { SegmentRing, type Segment } from './segments.js';
import { DEFAULT_FILE_HEADER, PcapStream, timeMsOf, type Batch } from './stream.js';
import { Tcpdump, type Counts } from './tcpdump.js';

/** Longer than the second after which the kernel hands over a block that is not full. */
const SILENCE_LIMIT_MS = 2000;
const FLUSH_LIMIT_MS = 8000;
const RESEND_MARKER_MS = 250;
const TICKS_BETWEEN_FLUSHES = { busy: 2, idle: 10 };

interface Window {
  ring: SegmentRing;
  /** Until the first packet of the session has come, older ones from the kernel's ring are passed over. */
  opened?: { wallMs: number; monotonicUs: number };
}

/** Splits one tcpdump's stream into every open session, or into `_pcap/` while none is open. */
export class PacketSource implements Source {
  readonly name = 'packets';
  readonly states: SourceState[];
  private readonly state: SourceState;
  readonly flush = coalesced(() => this.check());
  /** Set while Kali has left this network namespace. */
  stranded?: Cause;
  private readonly windows = new Map<Recording, Window>();
  private readonly markers = new Markers();
  private readonly unowned: SegmentRing;
  private readonly tcpdump: Tcpdump;
  private stream?: PcapStream;
  /** tcpdump's counts if nothing has passed since the last marker. */
  private settled: Counts = { received: -1, dropped: 0 };
  private waiting?: { watchdog: Watchdog; abort(): void };
  private ticks = 0;

  constructor(
    private readonly context: SourceContext,
    readonly kernel: KernelView,
  ) {
    this.state = new SourceState(this.name, { domain: 'wall', clock: 'CLOCK_REALTIME', resolutionUs: 1 }, context);
    this.states = [this.state];
    this.unowned = this.unownedRing();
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
    const { settings, volume } = this.context;
    let index = 0;
    const ring = new SegmentRing(recording, volume.storage, {
      segmentBytes: settings.pcapSegmentSize,
      nextName: () => pcapSegment(index++),
      header: () => this.header,
      isFull: (finished) => finished.length >= settings.pcapSegments,
    });
    ring.rotate();
    const opened = { wallMs: Date.parse(recording.opening.openedAt), monotonicUs: relayed.openedUs };
    this.windows.set(recording, { ring, opened });
    this.state.attached.add(recording);
  }

  detach(recording: Recording): void {
    recording.count(this.name, this.windows.get(recording)?.ring.written ?? 0);
    this.windows.delete(recording);
    this.state.detach(recording);
  }

  tick(): void {
    const period = TICKS_BETWEEN_FLUSHES[this.windows.size > 0 || !this.state.ok ? 'busy' : 'idle'];
    if (++this.ticks % period === 0 && !this.flush.busy()) void this.flush();
  }

  stop(): Promise<void> {
    return this.tcpdump.service.stop();
  }

  private get header(): Buffer {
    return this.stream?.header ?? DEFAULT_FILE_HEADER;
  }

  private unownedRing(): SegmentRing {
    const { settings, volume } = this.context;
    const earlier = volume.unowned.segments(this.name).map((name): Segment => {
      const path = join(volume.storage.root, name);
      const { size, mtimeMs } = statSync(path);
      const digest = () => EvidenceFile.resume(path).close().digest();
      return { name, size, digest, count: 'unknown', fromMs: stampOf(name), toMs: mtimeMs };
    });
    // Each boot starts a segment, so this ring is bounded by its bytes and not by its files.
    const limit = (settings.pcapSegments - 1) * settings.pcapSegmentSize;
    const plan = {
      segmentBytes: settings.pcapSegmentSize,
      nextName: () => volume.unowned.nextName(this.name),
      header: () => this.header,
      isFull: (finished: readonly Segment[]) => finished.reduce((sum, { size }) => sum + size, 0) > limit,
    };
    return new SegmentRing(volume.unowned, volume.storage, plan, earlier);
  }

  private consumer(): (chunk: Buffer) => void {
    this.settled = { received: -1, dropped: 0 };
    let stream: PcapStream | undefined = (this.stream = new PcapStream({
      isOwn: (...packet) => this.markers.recognise(...packet),
      batch: (batch) => this.distribute(batch),
    }));
    const held: Buffer[] = [];
    const take = (): void => {
      if (this.context.isBehind()) return void setImmediate(take);
      try {
        for (const chunk of held.splice(0)) stream?.push(chunk);
      } catch (error) {
        if (!(error instanceof CaptureError)) throw error;
        stream = undefined;
        this.tcpdump.service.killHung();
      }
    };
    return (chunk) => {
      this.waiting?.watchdog.feed();
      if (held.push(chunk) === 1) take();
    };
  }

  private distribute(batch: Batch): void {
    const count = batch.offsets.length - 1;
    if (borrowsPort(batch, this.header, this.context.settings.sshPort)) {
      const detail = "Kali opened a connection from its sshd's port, of which only SYN, FIN and RST are captured";
      this.state.lose('sshd-port-borrowed', 'unknown', detail);
    }
    let firstOwned = count;
    for (const window of this.windows.values()) {
      let first = 0;
      if (window.opened) {
        // Counted back from now, so that a step of the wall clock cannot close the window.
        const openedMs = clock.wallMs() - (clock.monotonicUs() - window.opened.monotonicUs) / 1000;
        const threshold = Math.min(window.opened.wallMs, openedMs);
        while (first < count && timeMsOf(batch, first) < threshold) first++;
        if (first < count) window.opened = undefined;
      }
      window.ring.append(batch, first, count);
      firstOwned = Math.min(firstOwned, first);
    }
    this.unowned.append(batch, 0, firstOwned);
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

  /** Whether exactly one marker and its fillers were sent. A full ring drops a marker like any other packet. */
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
    const [startedMs, { stream, tcpdump }] = [clock.wallMs(), this];
    const isRunning = (): boolean => this.stream === stream && tcpdump.service.pid !== undefined;
    const counts = await this.unlessSilent(tcpdump.counts());
    if (!counts) {
      if (!isRunning()) return;
      this.state.fail({ reason: 'tcpdump-hung', detail: 'tcpdump does not report its drops, and is being restarted' });
      return tcpdump.service.killHung();
    }
    const { received, dropped } = this.settled;
    // tcpdump's counters are 32 bits wide.
    if (counts.dropped !== dropped) this.state.lose('kernel-drop', (counts.dropped - dropped) >>> 0);
    this.settled = counts;
    if (counts.received !== received) {
      const allSent = await this.awaitMarker();
      if (!isRunning()) return;
      this.settled = { ...counts, received: allSent ? (counts.received + Markers.COUNTED) >>> 0 : -1 };
      if (allSent === undefined) {
        return this.state.fail({
          reason: 'no-canary',
          detail: 'a marker did not come through: is loopback up in Kali?',
        });
      }
    }
    if (this.stranded) this.state.fail(this.stranded);
    else this.state.prove(startedMs);
  }
}
