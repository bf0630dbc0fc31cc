export const MIN_PREFIX_LENGTH = 3;

const BLOCK = 32 * 1024;

/** A loop over bytes is several times as fast as one over a string. `skip` reads two words past a block's end. */
const bytes = Buffer.alloc(BLOCK + 8);
const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
/** Below this length, a call into Node takes longer than a loop. */
const MIN_NATIVE_COPY = 64;
/** A text is searched for cues and then for secrets. */
let inBytes = '';

/** Keeps the low byte of each character, so indices stay as they are. */
function load(block: string): void {
  if (block === inBytes) return;
  inBytes = block;
  if (block.length >= MIN_NATIVE_COPY) bytes.write(block, 'latin1');
  else for (let at = 0; at < block.length; at++) bytes[at] = block.charCodeAt(at);
}

// A word is four characters, with the first in its low byte. Three choose one of 2^14 slots, and the last a bit in it.
// The numbers are written out because the bundler makes a variable of a constant, which the loop would load each time.
const slotOf = (word: number): number => Math.imul(word, 0x9e377900) >>> 18;
const folded = (word: number): number => word | 0x20202020;

/** The first multiple of four from `from` on where a prefix may start within four bytes, or else at least `end`. */
function skip(slots: Int32Array, block: DataView, from: number, end: number): number {
  let word = folded(block.getInt32(from, true));
  let at = from;
  for (; at < end; at += 4) {
    const next = folded(block.getInt32(at + 4, true));
    const bits =
      (slots[slotOf(word)]! >> (word >> 24)) |
      (slots[slotOf(word >> 8)]! >> next) |
      (slots[slotOf((word >>> 16) | (next << 16))]! >> (next >> 8)) |
      (slots[slotOf((word >>> 24) | (next << 8))]! >> (next >> 16));
    if (bits & 1) break;
    word = next;
  }
  return at;
}

/** Tells where in a text any of a set of strings may start, in either letter case, by their first four characters. */
export class Prefixes {
  readonly #slots = new Int32Array(2 ** 14);

  add(text: string): void {
    let word = folded(0);
    for (let at = 0; at < 4; at++) word |= (text.charCodeAt(at) & 0xff) << (8 * at);
    this.#slots[slotOf(word)]! |= text.length > MIN_PREFIX_LENGTH ? 1 << (word >> 24) : -1;
  }

  /** In order. It misses none, and gives a few that are wrong. */
  placesIn(text: string): number[] {
    const places: number[] = [];
    const slots = this.#slots;
    for (let start = 0; start < text.length; start += BLOCK) {
      const block = text.length > BLOCK ? text.slice(start, start + BLOCK + MIN_PREFIX_LENGTH) : text;
      load(block);
      const end = Math.min(BLOCK, block.length - MIN_PREFIX_LENGTH + 1);
      for (let at = 0; (at = skip(slots, view, at, end)) < end;) {
        for (const stop = at + 4; at < stop; at++) {
          const word = folded(view.getInt32(at, true));
          if (at < end && (slots[slotOf(word)]! >> (word >> 24)) & 1) places.push(start + at);
        }
      }
    }
    return places;
  }
}
