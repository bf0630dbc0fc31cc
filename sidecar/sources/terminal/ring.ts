import { MAX_CHUNK } from '../../relay/carriers.js';

const RECORD_KINDS = ['input', 'hidden-input', 'output', 'error', 'resize'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

export const RING_BYTES = 8 * 1024 * 1024;
const HEADER_BYTES = 24;
const COUNTERS_BYTES = 128;
// The two counters sit in different cache lines.
const [HEAD, TAIL] = [0, 16];

const spanOf = (length: number): number => HEADER_BYTES + ((length + 7) & ~7);

/**
 * Carries terminal bytes from the relay's thread to the recorder's, through shared memory. A record that would wrap
 * runs on into spare room past the end, so each is contiguous.
 */
export class Ring {
  private readonly counters: Int32Array;
  private readonly bytes: Buffer;

  constructor(readonly memory = new SharedArrayBuffer(COUNTERS_BYTES + RING_BYTES + spanOf(MAX_CHUNK))) {
    this.counters = new Int32Array(memory, 0, COUNTERS_BYTES / 4);
    this.bytes = Buffer.from(memory, COUNTERS_BYTES);
  }

  get used(): number {
    return (Atomics.load(this.counters, HEAD) - Atomics.load(this.counters, TAIL)) | 0;
  }

  /** The room that would be left after a record of `length`. */
  roomAfter(length: number): number {
    return RING_BYTES - this.used - spanOf(length);
  }

  /** The caller has checked for room. */
  write(handle: number, kind: RecordKind, atUs: number, length: number, fill: (target: Buffer) => void): void {
    const head = Atomics.load(this.counters, HEAD);
    const at = head & (RING_BYTES - 1);
    this.bytes.writeDoubleLE(atUs, at);
    this.bytes.writeDoubleLE(handle, at + 8);
    this.bytes.writeUInt32LE(length, at + 16);
    this.bytes[at + 20] = RECORD_KINDS.indexOf(kind);
    fill(this.bytes.subarray(at + HEADER_BYTES, at + HEADER_BYTES + length));
    Atomics.store(this.counters, HEAD, head + spanOf(length));
  }

  /** Visits the oldest records, until they fill `span`. Their bytes stay valid until `release` gets the result. */
  read(span: number, visit: (handle: number, kind: RecordKind, atUs: number, bytes: Buffer) => void): number {
    const tail = Atomics.load(this.counters, TAIL);
    let passed = 0;
    while (passed < span) {
      const at = (tail + passed) & (RING_BYTES - 1);
      const length = this.bytes.readUInt32LE(at + 16);
      const bytes = this.bytes.subarray(at + HEADER_BYTES, at + HEADER_BYTES + length);
      visit(this.bytes.readDoubleLE(at + 8), RECORD_KINDS[this.bytes[at + 20]!]!, this.bytes.readDoubleLE(at), bytes);
      passed += spanOf(length);
    }
    return passed;
  }

  release(span: number): void {
    Atomics.add(this.counters, TAIL, span);
  }
}
