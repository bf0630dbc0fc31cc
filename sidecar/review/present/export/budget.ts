// Shares a number of bytes among the parts of a document.
import type { Redacted } from '../../redact/redacted.js';
import { bytesOf, greatest } from './fit.js';

/** Outputs are cut down to this before ordinary lists of effects are. */
const SHORT_OUTPUT_BYTES = 500;
/** A list of effects that is longer is cut along with the outputs, or one `tar x` would crowd out all of them. */
const LONG_LIST_BYTES = 4000;
/** The opening's gaps and findings bear on every step, so they get the share of many. */
const OPENING_WEIGHT = 20;

/** A part that can be shortened. */
export interface Section {
  holds: 'output' | 'effects' | 'gaps' | 'opening';
  whole(): Iterable<Redacted>;
  /** Undefined if none of it fits. */
  cut(bytes: number): Redacted | undefined;
  /** Says only how much there is. */
  count: Redacted;
}

export type Part = Redacted | Section;

export function* whole(parts: Iterable<Part>): Generator<Redacted> {
  for (const part of parts) yield* typeof part === 'string' ? [part] : part.whole();
}

/** The bytes that each section may take. None falls as `level` rises. */
function sharesAt(level: number): Record<Section['holds'], number> {
  const output = Math.max(Math.min(level, SHORT_OUTPUT_BYTES), level - LONG_LIST_BYTES);
  const effects = Math.max(Math.min(level - SHORT_OUTPUT_BYTES, LONG_LIST_BYTES), level - LONG_LIST_BYTES);
  return { output, effects, gaps: level, opening: level * OPENING_WEIGHT };
}

/** Stops counting once it is past `most`. */
function sizeOf(section: Section, most: number): number {
  let bytes = 0;
  for (const piece of section.whole()) if ((bytes += bytesOf(piece)) > most) break;
  return bytes;
}

/** Gives every section of one kind the same share, and leaves those that need less whole. */
export class Budget {
  /** Whether all of it fits. */
  readonly isEnough: boolean;
  /** The least that the document can take. */
  readonly needed: number;
  private readonly sizes: { holds: Section['holds']; whole: number; least: number }[] = [];
  private readonly shares: Record<Section['holds'], number>;

  /** `noticeBytes` is what it takes to say that the document was shortened. */
  constructor(parts: Iterable<Part>, bytes: number, noticeBytes: number) {
    let fixed = 0;
    for (const part of parts) {
      if (typeof part === 'string') fixed += bytesOf(part);
      else {
        const least = bytesOf(part.count);
        this.sizes.push({ holds: part.holds, whole: sizeOf(part, bytes + least + noticeBytes), least });
      }
    }
    const totalAt = (level: number): number => {
      const shares = sharesAt(level);
      return this.sizes.reduce(
        (sum, { holds, whole, least }) => sum + Math.min(whole, Math.max(least, shares[holds])),
        fixed,
      );
    };
    this.needed = Math.min(totalAt(0) + noticeBytes, totalAt(Infinity));
    const allowed = Math.max(bytes, this.needed);
    this.isEnough = totalAt(Infinity) <= allowed;
    const most = allowed + LONG_LIST_BYTES;
    this.shares = sharesAt(this.isEnough ? Infinity : greatest(most, (at) => totalAt(at) + noticeBytes <= allowed));
  }

  /** Takes the same sections again, in the same order. */
  *spend(parts: Iterable<Part>): Generator<Redacted> {
    let index = 0;
    for (const part of parts) {
      if (typeof part === 'string') {
        yield part;
        continue;
      }
      const [size, share] = [this.sizes[index++]!, this.shares[part.holds]];
      if (size.whole <= Math.max(size.least, share)) yield* part.whole();
      else yield part.cut(share) ?? part.count;
    }
  }
}
