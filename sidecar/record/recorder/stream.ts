import { MAX_CHUNK } from '../../channel/relay/carriers.js';
import type { ChunkKind } from '../sources/terminal/transcript.js';

export type RecordKind = ChunkKind | 'call';
const RECORD_KINDS: RecordKind[] = ['input', 'hidden-input', 'output', 'error', 'resize', 'call'];

export const STREAM_BYTES = 8 * 1024 * 1024;
const HEADER_BYTES = 24;
const COUNTERS_BYTES = 192;
// The counters that each thread writes sit in different cache lines.
const [HEAD, TAIL, WAKES, CALLS] = [0, 16, 32, 33];

/** The bytes that a record takes in the buffer, with its header and padding. */
const sizeOf = (length: number): number => HEADER_BYTES + ((length + 7) & ~7);

/**
 * Carries terminal bytes and calls from the relay's thread to the recorder's, in the order in which they happened. It is a
 * circular buffer in shared memory. A record that would wrap runs on into spare room past the end, so each is contiguous.
 */
export class Stream {
  private readonly counters: Int32Array;
  private readonly bytes: Buffer;

  constructor(readonly memory = new SharedArrayBuffer(COUNTERS_BYTES + STREAM_BYTES + sizeOf(MAX_CHUNK))) {
    this.counters = new Int32Array(memory, 0, COUNTERS_BYTES / 4);
    this.bytes = Buffer.from(memory, COUNTERS_BYTES);
  }

  get used(): number {
    return (Atomics.load(this.counters, HEAD) - Atomics.load(this.counters, TAIL)) | 0;
  }

  /** Whether a call has been written that `read` has not visited yet. */
  get holdsCalls(): boolean {
    return Atomics.load(this.counters, CALLS) > 0;
  }

  /** Asks the reader not to wait for its next tick. */
  wake(): void {
    Atomics.add(this.counters, WAKES, 1);
    Atomics.notify(this.counters, WAKES);
  }

  /** Calls `read` now, and after each `wake`, each time in a turn of the event loop of its own. */
  onWake(read: () => void): void {
    const wakes = Atomics.load(this.counters, WAKES);
    read();
    const { async, value } = Atomics.waitAsync(this.counters, WAKES, wakes);
    if (async) void value.then(() => this.onWake(read));
    else setImmediate(() => this.onWake(read));
  }

  /** The room that would be left after a record of `length`. */
  roomAfter(length: number): number {
    return STREAM_BYTES - this.used - sizeOf(length);
  }

  /** The caller has checked for room. */
  write(handle: number, kind: RecordKind, atUs: number, length: number, fill: (target: Buffer) => void): void {
    const head = Atomics.load(this.counters, HEAD);
    const at = head & (STREAM_BYTES - 1);
    this.bytes.writeDoubleLE(atUs, at);
    this.bytes.writeDoubleLE(handle, at + 8);
    this.bytes.writeUInt32LE(length, at + 16);
    this.bytes[at + 20] = RECORD_KINDS.indexOf(kind);
    fill(this.bytes.subarray(at + HEADER_BYTES, at + HEADER_BYTES + length));
    if (kind === 'call') Atomics.add(this.counters, CALLS, 1);
    Atomics.store(this.counters, HEAD, head + sizeOf(length));
  }

  /**
   * Visits the oldest records, until they fill `size` bytes, and returns how many they fill. Their bytes stay valid
   * until `release` is given that number.
   */
  read(size: number, visit: (handle: number, kind: RecordKind, atUs: number, bytes: Buffer) => void): number {
    const tail = Atomics.load(this.counters, TAIL);
    let passed = 0;
    while (passed < size) {
      const at = (tail + passed) & (STREAM_BYTES - 1);
      const length = this.bytes.readUInt32LE(at + 16);
      const bytes = this.bytes.subarray(at + HEADER_BYTES, at + HEADER_BYTES + length);
      const kind = RECORD_KINDS[this.bytes[at + 20]!]!;
      if (kind === 'call') Atomics.sub(this.counters, CALLS, 1);
      visit(this.bytes.readDoubleLE(at + 8), kind, this.bytes.readDoubleLE(at), bytes);
      passed += sizeOf(length);
    }
    return passed;
  }

  release(size: number): void {
    Atomics.add(this.counters, TAIL, size);
  }
}
