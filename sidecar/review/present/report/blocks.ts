import { promisify } from 'node:util';
import { constants, deflateRaw } from 'node:zlib';
import type { Redacted } from '../../redact/redacted.js';
import { encoded, words, type Json } from '../../redact/words.js';
import { TextStore, type ByteRange } from '../../steps/text-store.js';
import type { BlockId } from './data/common.js';

const MAX_QUEUED_BYTES = 4_000_000;
/** What zlib holds for each block, however short. */
const ZLIB_STATE_BYTES = 256 * 1024;

/** Node goes back to the main thread after each chunk, so one chunk has room for it all. */
const deflate = (bytes: Buffer): Promise<Buffer> =>
  promisify(deflateRaw)(bytes, {
    level: constants.Z_BEST_SPEED,
    flush: constants.Z_FINISH,
    chunkSize: bytes.length + constants.Z_MIN_CHUNK,
  });

/**
 * The file's data. It is compressed and in base64, so nothing of the agent's can be taken for markup. Node's thread pool
 * compresses it while the caller goes on, and `drain` keeps the caller from getting far ahead.
 */
export class Blocks {
  private readonly store = new TextStore();
  private readonly stored: { id: BlockId; range: ByteRange; isFirst: boolean }[] = [];
  private readonly queue: { packed: Promise<Buffer>; bytes: number; isFirst: boolean }[] = [];
  private queuedBytes = 0;
  private count = 0;

  /** A block that `isFirst` comes before the others, so that the page can be used while the rest is still being read. */
  add(text: Redacted, isFirst = false): BlockId {
    const input = Buffer.from(text);
    const bytes = input.length + ZLIB_STATE_BYTES;
    this.queue.push({ packed: deflate(input), bytes, isFirst });
    this.queuedBytes += bytes;
    return this.count++;
  }

  addJson(value: Json, isFirst = false): BlockId {
    return this.add(encoded(value, JSON.stringify), isFirst);
  }

  /** Waits until no more than this is left to compress. */
  async drain(mostBytes = MAX_QUEUED_BYTES): Promise<void> {
    while (this.queuedBytes > mostBytes) {
      const { packed, bytes, isFirst } = this.queue.shift()!;
      this.stored.push({ id: this.stored.length, range: this.store.add(await packed), isFirst });
      this.queuedBytes -= bytes;
    }
  }

  /** How many bytes of the file they take, in base64. */
  async size(): Promise<number> {
    await this.drain(0);
    return Math.ceil((this.store.size * 4) / 3);
  }

  /** Of those that have been drained. */
  *markup(): Generator<Redacted> {
    for (const { id, range } of this.stored.toSorted((a, b) => Number(b.isFirst) - Number(a.isFirst))) {
      const text = encoded(range, (whole) => this.store.read([whole]).toString('base64'));
      yield words`<script type="text/plain" id="b${id}">${text}</script>\n`;
    }
  }
}
