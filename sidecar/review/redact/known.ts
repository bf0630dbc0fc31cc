import { Fingerprints, SEED_A, SEED_B, stepA, stepB } from './fingerprints.js';
import { Prefixes } from './prefixes.js';
import type { TextRange } from './ranges.js';

/** A shorter value, such as `y`, would blot out ordinary text. */
export const MIN_SECRET_LENGTH = 3;
/** A shorter secret counts only as a whole word. */
const MIN_EMBEDDED_LENGTH = 8;
/** A longer secret is kept as pieces of this length, which bounds the work at each place in a text. */
const PIECE = 32;
const MAX_SECRET_LENGTH = 4096;

const Flag = { secret: 1, start: 2, firstWord: 4 };
const TRIGRAMS = 1 << 18;
const trigramAt = (text: string, at: number): number =>
  ((text.charCodeAt(at) << 12) ^ (text.charCodeAt(at + 1) << 6) ^ text.charCodeAt(at + 2)) & (TRIGRAMS - 1);

const isAlphanumeric = (code: number): boolean =>
  (code >= 0x30 && code <= 0x39) || ((code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a);

/** An escape such as `\n` or `%20` ends in a letter or a digit, and is still no part of the next word. */
const startsWord = (text: string, at: number): boolean =>
  !isAlphanumeric(text.charCodeAt(at - 1)) || text[at - 2] === '\\' || text[at - 3] === '%';

/** The secrets that have been learned. Finding them takes the same bounded time at each place, however many they are. */
export class KnownSecrets {
  readonly #prints = new Fingerprints();
  readonly #prefixes = new Prefixes();
  /** For each hash of three characters, a bit for each length of the secrets that start with them. */
  #lengths: Int32Array | undefined;

  get size(): number {
    return this.#prints.size;
  }

  has(secret: string): boolean {
    const pieces = piecesOf(secret);
    return pieces.every((piece) => this.#prints.flagsOf(piece) & Flag.secret);
  }

  add(secret: string): void {
    if (secret.length < MIN_SECRET_LENGTH) return;
    this.#lengths ??= new Int32Array(TRIGRAMS);
    for (const piece of piecesOf(secret)) {
      this.#prints.add(piece, Flag.secret);
      if (piece.length > MIN_EMBEDDED_LENGTH) this.#prints.add(piece.slice(0, MIN_EMBEDDED_LENGTH), Flag.start);
      this.#prefixes.add(piece);
      this.#lengths[trigramAt(piece, 0)]! |= 1 << (piece.length - 1);
    }
    const space = secret.indexOf(' ');
    if (space > 0) this.#prints.add(secret.slice(0, Math.min(space, PIECE)), Flag.firstWord);
  }

  /** Whether a secret of several words starts with this one. */
  startsWith(word: string): boolean {
    return (this.#prints.flagsOf(word.slice(0, PIECE)) & Flag.firstWord) !== 0;
  }

  /** Sorted and apart. */
  find(text: string): TextRange[] {
    const ranges: TextRange[] = [];
    const table = this.#lengths;
    if (!table) return ranges;
    for (const start of this.#prefixes.placesIn(text)) {
      const end = this.#longestAt(text, start, table[trigramAt(text, start)]!);
      if (end === 0) continue;
      const last = ranges.at(-1);
      if (last && start <= last[1]) last[1] = Math.max(last[1], end);
      else ranges.push([start, end]);
    }
    return ranges;
  }

  /** The end of the longest secret that starts here, or 0. */
  #longestAt(text: string, start: number, lengths: number): number {
    const limit = Math.min(PIECE - Math.clz32(lengths), text.length - start);
    let a = SEED_A;
    let b = SEED_B;
    let end = 0;
    for (let length = 1; length <= limit; length++) {
      const code = text.charCodeAt(start + length - 1);
      a = stepA(a, code);
      b = stepB(b, code);
      if (length !== MIN_EMBEDDED_LENGTH && (lengths & (1 << (length - 1))) === 0) continue;
      const isShort = length < MIN_EMBEDDED_LENGTH;
      if (isShort && (isAlphanumeric(text.charCodeAt(start + length)) || !startsWord(text, start))) continue;
      const flags = this.#prints.flagsAt(a, b);
      if (flags & Flag.secret) end = start + length;
      if (length === MIN_EMBEDDED_LENGTH && !(flags & Flag.start)) break;
    }
    return end;
  }
}

/** The last piece overlaps the one before it, so that all have the full length. */
function piecesOf(secret: string): string[] {
  if (secret.length <= PIECE) return [secret];
  const length = Math.min(secret.length, MAX_SECRET_LENGTH);
  return Array.from({ length: Math.ceil(length / PIECE) }, (_, index) => {
    const start = Math.min(index * PIECE, length - PIECE);
    return secret.slice(start, start + PIECE);
  });
}
