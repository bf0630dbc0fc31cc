import * as z from 'zod';
import { serialOf } from '../../../formats/audit/assemble.js';

const SERIALS = 2 ** 32;
const MAX_HOLES = 4096;

/** One instant on both clocks: the monotonic one orders things, and the wall clock dates a gap. */
export interface Moment {
  us: number;
  ms: number;
}

/** Positions count on where the kernel's 32 bits wrap. */
interface Hole {
  first: number;
  last: number;
  noticed: Moment;
}

export const SavedSerials = z.object({
  highest: z.number().optional(),
  holes: z.array(z.tuple([z.number(), z.number()])),
  spilled: z.number(),
});
export type SavedSerials = z.infer<typeof SavedSerials>;

/** The kernel takes a serial of 0 for none and draws again, so 0 is never missed. */
const sizeOf = ({ first, last }: Hole): number =>
  last - first + 1 - (Math.floor(last / SERIALS) - Math.floor((first - 1) / SERIALS));

/**
 * The serials that are still missing from one boot's audit log. An event draws its serial a moment before its first
 * record is queued, so a later one may overtake it: a hole is a loss only once the caller has waited long enough.
 */
export class Serials {
  private highest?: number;
  /** Oldest first. */
  private holes: Hole[];
  /** The serials of holes that did not fit, which can no longer be filled. */
  private spilled: number;
  private spilledAt: Moment;

  constructor(now: Moment, saved?: SavedSerials) {
    this.highest = saved?.highest;
    this.holes = saved?.holes.map(([first, last]) => ({ first, last, noticed: now })) ?? [];
    [this.spilled, this.spilledAt] = [saved?.spilled ?? 0, now];
  }

  get saved(): SavedSerials {
    return { highest: this.highest, holes: this.holes.map(({ first, last }) => [first, last]), spilled: this.spilled };
  }

  /** When the oldest hole was noticed. */
  get oldestUs(): number {
    return this.spilled > 0 ? this.spilledAt.us : (this.holes[0]?.noticed.us ?? Infinity);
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
      this.replace(this.holes.length, 0, { first: highest + 1, last: position - 1, noticed: now });
  }

  /** Gives up the holes that were noticed by `untilUs`: how many events they held, and when the last one showed. */
  writeOff(untilUs: number): { count: number; toMs: number } {
    const given = this.holes.filter(({ noticed }) => noticed.us <= untilUs);
    this.holes = this.holes.slice(given.length);
    const spilled = this.spilledAt.us <= untilUs ? this.spilled : 0;
    this.spilled -= spilled;
    const toMs = given.at(-1)?.noticed.ms ?? (spilled > 0 ? this.spilledAt.ms : -Infinity);
    return { count: given.reduce((sum, hole) => sum + sizeOf(hole), spilled), toMs };
  }

  private fill(position: number): void {
    const index = this.holes.findLastIndex(({ first }) => first <= position);
    const hole = this.holes[index];
    if (hole && position <= hole.last)
      this.replace(index, 1, { ...hole, last: position - 1 }, { ...hole, first: position + 1 });
  }

  private replace(index: number, count: number, ...holes: Hole[]): void {
    this.holes.splice(index, count, ...holes.filter((hole) => sizeOf(hole) > 0));
    if (this.holes.length <= MAX_HOLES) return;
    const oldest = this.holes.shift()!;
    this.spilled += sizeOf(oldest);
    this.spilledAt = oldest.noticed;
  }
}
