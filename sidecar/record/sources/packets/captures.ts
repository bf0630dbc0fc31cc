import { clock } from '../../../base/clock.js';
import { LAB_FOLDERS, NOT_COPIED, pcapSegment } from '../../../evidence/layout.js';
import type { Recording } from '../../store/recording.js';
import type { Owner, SourceContext } from '../source.js';
import { wallLeadMs } from '../clocks.js';
import { LabCapture } from './lab-capture.js';
import { dropSecond, PcapWriter, type Segment } from './segments.js';

/** Of the sessions whose sockets are unknown, this many of the newest get a copy of every packet that may be theirs. */
const FULL_COPIES = 4;
/** Each of the others gets copies up to this size. */
const ALLOWANCE_BYTES = 1024 * 1024;
const ELSEWHERE = `audit could not tell this session's packets from others': those that are missing here are in ${LAB_FOLDERS.packets}/, and export --window gives them`;

export interface Capture {
  recording: Recording;
  writer: PcapWriter;
  openedMs: number;
  openedUs: number;
  /** Its audit session, once a call has shown it. */
  ses?: number;
  /** It may have sockets that audit did not report. */
  isUntraced: boolean;
  /** When audit last lost calls that may have been its own. */
  lostMs: number;
  allowance: number;
  /** It has used up its allowance, and gets no more copies. */
  isOverAllowance: boolean;
}

/** Up to when its calls may be missing from audit. All are, while its audit session is unknown. */
const lostUpTo = ({ ses, lostMs }: Capture): number => (ses === undefined ? Infinity : lostMs);

/** The sessions that get copies of the packets that no call explains. */
interface Recipients {
  /** Newest first. */
  captures: Capture[];
  /** Whether a session has used up its allowance, so that the lab's capture must hold the packet for it. */
  hasOverAllowance: boolean;
  /**
   * The latest time up to which audit may have lost calls of any of these sessions, with those past their allowance.
   */
  lostMs: number;
}

/**
 * The pcaps of the open sessions and of the lab. A packet is stored by calling `begin`, then methods that choose its
 * pcaps, then `end`.
 */
export class Captures {
  private readonly open = new Map<Recording, Capture>();
  private readonly lab: LabCapture;
  private readonly waiting: PcapWriter[] = [];
  private recipients: { untraced?: Recipients; all?: Recipients } = {};
  private readonly packet = { number: 0, bytes: Buffer.alloc(0) as Buffer, start: 0, end: 0, atMs: 0.5, copies: 0 };
  private isTruncated = false;

  constructor(
    private readonly context: Pick<SourceContext, 'settings' | 'volume'>,
    private readonly header: () => Buffer,
  ) {
    this.lab = new LabCapture(context, header);
  }

  get size(): number {
    return this.open.size;
  }

  get hasUntraced(): boolean {
    const { captures, hasOverAllowance } = this.recipientsOf('untraced');
    return hasOverAllowance || captures.length > 0;
  }

  attach(recording: Recording, openedUs: number, isUntraced: boolean): void {
    const { settings, volume } = this.context;
    const finished: Segment[] = [];
    let index = 0;
    const writer: PcapWriter = new PcapWriter(recording, volume.storage, {
      segmentBytes: settings.pcapSegmentSize,
      finished: (segment) => finished.push(segment),
      begin: () => {
        if (finished.length >= settings.pcapSegments) writer.written -= dropSecond(recording, finished).count as number;
        const name = pcapSegment(index++);
        return { name, file: recording.create(name, this.header()) };
      },
    });
    writer.rotate();
    const openedMs = Date.parse(recording.opening.openedAt);
    const capture = {
      recording,
      writer,
      openedMs,
      openedUs,
      isUntraced,
      lostMs: isUntraced ? openedMs : -Infinity,
      allowance: ALLOWANCE_BYTES,
      isOverAllowance: false,
    };
    this.open.set(recording, capture);
    this.recipients = {};
  }

  detach(recording: Recording): Capture | undefined {
    const capture = this.open.get(recording);
    this.open.delete(recording);
    this.recipients = {};
    return capture;
  }

  bind(owner: Owner, ses: number): void {
    const capture = typeof owner === 'object' ? this.open.get(owner) : undefined;
    if (!capture || capture.ses !== undefined) return;
    capture.ses = ses;
    this.recipients = {};
  }

  /** Whether a session that opened in this interval has yet to be seen by audit. */
  awaitsBinding(fromUs: number, toUs: number): boolean {
    const { captures } = this.recipientsOf('untraced');
    return captures.some(({ isUntraced, openedUs }) => !isUntraced && openedUs >= fromUs && openedUs <= toUs);
  }

  /** Marks a session's sockets as unknown. With no owner, it marks every open session's. */
  markUntraced(owner?: Owner): void {
    const capture = typeof owner === 'object' ? this.open.get(owner) : undefined;
    for (const each of owner === undefined ? this.open.values() : capture ? [capture] : []) {
      each.isUntraced = true;
      each.lostMs = clock.wallMs();
    }
    this.recipients = {};
  }

  /**
   * Moves each session's start after a step of the wall clock, so that it does not come after the session's own
   * packets.
   */
  followClock(): void {
    const offsetMs = wallLeadMs();
    for (const each of this.open.values()) each.openedMs = Math.min(each.openedMs, offsetMs + each.openedUs / 1000);
  }

  begin(bytes: Buffer, start: number, end: number, atMs: number, isTruncated: boolean): void {
    const { packet } = this;
    packet.number++;
    packet.bytes = bytes;
    packet.start = start;
    packet.end = end;
    packet.atMs = atMs;
    packet.copies = 0;
    this.isTruncated = isTruncated;
  }

  /** Returns false if the owner is no session and no run. */
  give(owner: Owner): boolean {
    const writer = typeof owner === 'string' ? this.lab.writerFor(owner) : owner && this.open.get(owner)?.writer;
    if (writer) this.add(writer);
    return writer !== undefined;
  }

  giveToLab(): void {
    this.add(this.lab.writerFor(undefined));
  }

  /** Copies the packet, within the bound, to the sessions that audit cannot rule out. */
  copyTo(among: 'untraced' | 'all', lostSinceMs?: number): void {
    const { atMs, start, end, number } = this.packet;
    const recipients = this.recipientsOf(among);
    let full = 0;
    for (const capture of recipients.captures) {
      if (atMs < capture.openedMs || capture.writer.lastPacket === number) continue;
      if (lostSinceMs !== undefined && lostUpTo(capture) <= lostSinceMs) continue;
      if (full++ < FULL_COPIES || (capture.allowance -= end - start) >= 0) this.add(capture.writer);
      else this.stopCopying(capture, recipients);
    }
    if (recipients.hasOverAllowance) this.giveToLab();
  }

  /**
   * Copies a packet that a known call explains to the sessions that lost calls after `sinceMs`, since one of those
   * could explain it too.
   */
  copyToSessionsWithGap(sinceMs: number): void {
    if (this.recipientsOf('untraced').lostMs > sinceMs) this.copyTo('untraced', sinceMs);
  }

  /** A packet that has gone to no pcap goes to the lab's. */
  end(): void {
    if (this.packet.copies === 0) this.giveToLab();
  }

  commit(): void {
    const isLabs = this.waiting.some(({ folder }) => folder === this.context.volume.unowned);
    for (const writer of this.waiting.splice(0)) writer.commit();
    if (isLabs) this.lab.trim();
  }

  private add(writer: PcapWriter): void {
    const { packet } = this;
    if (writer.lastPacket === packet.number) return;
    writer.lastPacket = packet.number;
    packet.copies++;
    if (!writer.isWaiting) this.waiting.push(writer);
    writer.isWaiting = true;
    writer.add(packet.bytes, packet.start, packet.end, packet.atMs);
    if (!this.isTruncated) return;
    const detail = 'only the first 256 KiB of each were captured';
    writer.folder.reportGap({ source: 'packets', reason: 'truncated', count: 1, fromMs: packet.atMs, detail });
  }

  private stopCopying(capture: Capture, recipients: Recipients): void {
    const fromMs = this.packet.atMs;
    capture.isOverAllowance = recipients.hasOverAllowance = true;
    const gap = { source: 'packets', reason: NOT_COPIED, count: 'unknown', toMs: null, detail: ELSEWHERE } as const;
    capture.recording.reportGap({ ...gap, fromMs });
    this.recipients = {};
  }

  private recipientsOf(among: 'untraced' | 'all'): Recipients {
    if (this.recipients[among]) return this.recipients[among];
    const chosen = [...this.open.values()].filter(
      ({ isUntraced, ses }) => among === 'all' || isUntraced || ses === undefined,
    );
    const captures = chosen.filter(({ isOverAllowance }) => !isOverAllowance).reverse();
    const lostMs = Math.max(...chosen.map(lostUpTo));
    return (this.recipients[among] = { captures, hasOverAllowance: captures.length < chosen.length, lostMs });
  }
}
