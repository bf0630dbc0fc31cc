import { fstatSync } from 'node:fs';
import * as io from '../../linux/descriptors.js';
import type { PipeEnds } from './ends.js';

export const MAX_CHUNK = 256 * 1024;
/** Kali can claim any size for a stream. A larger one is cut to this, so that sums of sizes stay exact. */
export const MAX_STREAM_BYTES = 2 ** 50;

/** Moves one stream's bytes: `take` reads some, and `deliver` writes them on. Both return a count, or -errno. */
export interface Carrier {
  /** Bytes taken in and not yet delivered. */
  readonly pending: number;
  take(): number;
  deliver(): number;
  /** Copies out the bytes of the last delivery. */
  copyDelivered(target: Uint8Array): void;
}

const PTY_CHUNK = 16 * 1024;
const LARGE_READ = 2048;

/** For terminals, which cannot be spliced. What it holds dies with the process. */
export class TerminalCarrier implements Carrier {
  pending = 0;
  private start = 0;
  private readonly buffer = Buffer.allocUnsafeSlow(PTY_CHUNK);

  constructor(
    private readonly from: number,
    private readonly to: number,
  ) {}

  take(): number {
    let count = io.read(this.from, this.buffer, PTY_CHUNK);
    if (count <= 0) return count;
    [this.start, this.pending] = [0, count];
    // A terminal gives at most 4 KiB a read. After a large one, more is likely waiting.
    while (count >= LARGE_READ && this.pending < PTY_CHUNK) {
      count = io.read(this.from, this.buffer.subarray(this.pending), PTY_CHUNK - this.pending);
      this.pending += Math.max(count, 0);
    }
    return this.pending;
  }

  deliver(): number {
    const count = io.write(this.to, this.start ? this.buffer.subarray(this.start) : this.buffer, this.pending);
    if (count > 0) [this.start, this.pending] = [this.start + count, this.pending - count];
    return count;
  }

  copyDelivered(target: Uint8Array): void {
    this.buffer.copy(target, 0, this.start - target.length, this.start);
  }
}

/** Pipes grow only for bulk data: each user has a quota of pipe pages, and past it new pipes get two. */
const GROW_PIPES_AFTER = 512 * 1024;
const MIN_FREED = 64 * 1024;

/**
 * For pipes. Bytes pass through the shared buffer, a memfd that both the wrapper and the sidecar hold. Its size says
 * how much came in and its offset how much went out. The kernel updates each in the call that moves the bytes, so a
 * relay that is killed loses nothing.
 * The copy into it also keeps a writer from changing, through vmsplice, pages that have been recorded.
 */
export class PipeCarrier implements Carrier {
  private readonly from: number;
  private readonly to: number;
  private readonly buffer: number;
  private readonly freeingUnit: number;
  private received: number;
  private delivered: number;
  private freed = 0;
  private grown = false;

  constructor(ends: PipeEnds) {
    [this.from, this.to, this.buffer] = ends;
    const { size, blksize } = fstatSync(this.buffer);
    this.received = Math.min(size, MAX_STREAM_BYTES);
    this.delivered = Math.min(io.fileOffset(this.buffer), this.received);
    // Punching part of a page zeroes it, in the reader's pipe too. Where memfds get huge pages, blksize says so.
    this.freeingUnit = Math.max(blksize, MIN_FREED);
  }

  get pending(): number {
    return Math.min(this.received - this.delivered, MAX_CHUNK);
  }

  take(): number {
    this.freeDelivered();
    const count = io.spliceToFile(this.from, this.buffer, this.received, MAX_CHUNK);
    if (count > 0) this.received += count;
    if (!this.grown && this.received > GROW_PIPES_AFTER) {
      this.grown = true;
      for (const pipe of [this.from, this.to]) io.resizePipe(pipe, MAX_CHUNK);
    }
    return count;
  }

  deliver(): number {
    const count = io.spliceFromFile(this.buffer, this.to, this.pending);
    if (count > 0) this.delivered += count;
    return count;
  }

  copyDelivered(target: Uint8Array): void {
    // The target is reused memory. A peer that cut the buffer short must not get another session's bytes recorded.
    const count = io.pread(this.buffer, target, target.length, this.delivered - target.length);
    if (count < target.length) target.fill(0, Math.max(count, 0));
  }

  private freeDelivered(): void {
    const end = this.delivered - (this.delivered % this.freeingUnit);
    if (end <= this.freed) return;
    io.punchHole(this.buffer, this.freed, end);
    this.freed = end;
  }
}
