import { clock } from '../../base/clock.js';
import { STREAM_BYTES, type Stream } from '../recorder/stream.js';
import type { RelayObserver } from '../../channel/relay/relay.js';
import type { ChunkKind } from '../sources/terminal/transcript.js';
import type { RecorderLink } from './recorder-link.js';

/** How long sessions wait for the recorder to empty half of the stream. After that they flow on, and bytes are lost. */
const WAIT_FOR_ROOM_MS = 1000;
const DRAIN_EVERY_BYTES = 512 * 1024;
/** Bulk output leaves this much of the stream to keystrokes and prompts, which then never wait behind it. */
const RESERVED_FOR_SMALL = 256 * 1024;
const SMALL_BYTES = 512;

export interface SessionFeed extends RelayObserver {
  /** All that the session has delivered, recorded or not. */
  readonly bytes: number;
  /** Tells the recorder of the bytes that there was no room for. */
  reportGap(): void;
}

/** Copies what the relays deliver into the stream to the recorder's thread. When that is full, they wait a while. */
export class Feed {
  /** Set while bytes are being lost. */
  overflowingSinceMs?: number;
  private undrained = 0;
  private waiters: (() => void)[] = [];
  private watcher?: NodeJS.Timeout;
  private readonly withUnreportedGap = new Set<SessionFeed>();

  constructor(
    private readonly stream: Stream,
    private readonly recorder: Pick<RecorderLink, 'tell' | 'isBackedUp'>,
    private readonly guard: (work: () => void) => void,
  ) {}

  forSession(handle: number): SessionFeed {
    let lost: { count: number; fromMs: number; toMs: number } | undefined;
    const record = (kind: ChunkKind, length: number, fill: (target: Buffer) => void): void => {
      if (this.hasRoom(length)) return this.write(handle, kind, length, fill);
      const toMs = clock.wallMs();
      lost = { count: (lost?.count ?? 0) + (kind === 'resize' ? 0 : length), fromMs: lost?.fromMs ?? toMs, toMs };
      this.withUnreportedGap.add(feed);
    };
    const feed: SessionFeed & { bytes: number } = {
      bytes: 0,
      admit: (length, retry) => this.hasRoom(length) || this.waitForRoom(retry),
      chunk: (kind, length, carrier) => {
        feed.bytes += length;
        record(kind, length, (target) => carrier.copyDelivered(target));
      },
      resize: ({ cols, rows }) =>
        record('resize', 4, (target) => target.writeUInt16LE(rows, target.writeUInt16LE(cols))),
      reportGap: () => {
        if (lost) this.recorder.tell('reportGap', handle, { source: 'terminal', reason: 'disk-slow', ...lost });
        lost = undefined;
        this.withUnreportedGap.delete(feed);
      },
    };
    return feed;
  }

  private hasRoom(length: number): boolean {
    return (
      !this.recorder.isBackedUp && this.stream.roomAfter(length) >= (length <= SMALL_BYTES ? 0 : RESERVED_FOR_SMALL)
    );
  }

  private write(handle: number, kind: ChunkKind, length: number, fill: (target: Buffer) => void): void {
    this.stream.write(handle, kind, clock.monotonicUs(), length, fill);
    if ((this.undrained += length) >= DRAIN_EVERY_BYTES) this.askToDrain();
  }

  private askToDrain(): void {
    this.undrained = 0;
    this.stream.wake();
  }

  /** Returns true if the bytes are to flow on unrecorded, and false if `retry` will be called. */
  private waitForRoom(retry: () => void): boolean {
    if (this.overflowingSinceMs !== undefined) return true;
    this.waiters.push(retry);
    if (!this.watcher) this.watchStream();
    return false;
  }

  private watchStream(): void {
    let waitedMs = 0;
    this.askToDrain();
    this.watcher = setInterval(() => {
      if (this.stream.used <= STREAM_BYTES / 2) {
        clearInterval(this.watcher);
        this.watcher = this.overflowingSinceMs = undefined;
        for (const feed of this.withUnreportedGap) feed.reportGap();
      } else if (++waitedMs === WAIT_FOR_ROOM_MS) this.overflowingSinceMs = clock.wallMs();
      else return;
      this.guard(() => this.waiters.splice(0).forEach((retry) => retry()));
    }, 1);
  }
}
