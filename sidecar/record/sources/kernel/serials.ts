import * as z from 'zod';
import { serialOf } from '../../../formats/audit/assemble.js';

const SERIALS = 2 ** 32;
const MAX_RANGES = 4096;

/** One instant on both clocks: the monotonic one orders things, and the wall clock dates a gap. */
export interface Moment {
  us: number;
  ms: number;
}

/** A range of missing serials. Its numbers go on counting where the kernel's 32 bits wrap. */
interface MissingRange {
  first: number;
  last: number;
  noticed: Moment;
}

export const SavedSerials = z.object({
  highest: z.number().optional(),
  /** The missing ranges, each as its first and last serial. */
  holes: z.array(z.tuple([z.number(), z.number()])),
  spilled: z.number(),
});
export type SavedSerials = z.infer<typeof SavedSerials>;

/** The kernel takes a serial of 0 for none and draws again, so 0 is never missed. */
const sizeOf = ({ first, last }: MissingRange): number =>
  last - first + 1 - (Math.floor(last / SERIALS) - Math.floor((first - 1) / SERIALS));

/**
 * The serials that are still missing from one boot's audit log. An event draws its serial a moment before its first
 * record is queued, so a later one may overtake it. A missing serial therefore means a gap only once the caller has
 * waited long enough.
 */
export class Serials {
  private highest?: number;
  /** Oldest first. */
  private ranges: MissingRange[];
  /** How many serials were in ranges that did not fit in the list. They count as lost, even if they come. */
  private spilled: number;
  private spilledAt: Moment;

  constructor(now: Moment, saved?: SavedSerials) {
    this.highest = saved?.highest;
    this.ranges = saved?.holes.map(([first, last]) => ({ first, last, noticed: now })) ?? [];
    [this.spilled, this.spilledAt] = [saved?.spilled ?? 0, now];
  }

  get saved(): SavedSerials {
    return { highest: this.highest, holes: this.ranges.map(({ first, last }) => [first, last]), spilled: this.spilled };
  }

  /** When the oldest range was found to be missing. */
  get oldestUs(): number {
    return this.spilled > 0 ? this.spilledAt.us : (this.ranges[0]?.noticed.us ?? Infinity);
  }

  /** Takes the `SECONDS.MILLIS:SERIAL` of a record of this type. auditd numbers its own records by itself. */
  see(type: string, stamp: string, now: Moment): void {
    if (type.startsWith('DAEMON_')) return;
    const serial = serialOf(stamp);
    const highest = (this.highest ??= serial);
    const position = highest + ((serial - highest) | 0);
    if (position <= highest) return this.fill(position);
    this.highest = position;
    if (position > highest + 1)
      this.replace(this.ranges.length, 0, { first: highest + 1, last: position - 1, noticed: now });
  }

  /**
   * Stops waiting for the ranges that were noticed by `untilUs`. Returns how many serials they held, and when the last
   * was noticed.
   */
  expire(untilUs: number): { count: number; toMs: number } {
    const expired = this.ranges.filter(({ noticed }) => noticed.us <= untilUs);
    this.ranges = this.ranges.slice(expired.length);
    const spilled = this.spilledAt.us <= untilUs ? this.spilled : 0;
    this.spilled -= spilled;
    const toMs = expired.at(-1)?.noticed.ms ?? (spilled > 0 ? this.spilledAt.ms : -Infinity);
    return { count: expired.reduce((sum, range) => sum + sizeOf(range), spilled), toMs };
  }

  private fill(position: number): void {
    const index = this.ranges.findLastIndex(({ first }) => first <= position);
    const range = this.ranges[index];
    if (range && position <= range.last)
      this.replace(index, 1, { ...range, last: position - 1 }, { ...range, first: position + 1 });
  }

  private replace(index: number, count: number, ...ranges: MissingRange[]): void {
    this.ranges.splice(index, count, ...ranges.filter((range) => sizeOf(range) > 0));
    if (this.ranges.length <= MAX_RANGES) return;
    const oldest = this.ranges.shift()!;
    this.spilled += sizeOf(oldest);
    this.spilledAt = oldest.noticed;
  }
}
