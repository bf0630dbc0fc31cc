import { clock, iso } from '../clock.js';
import { SOURCES, type SourceName } from '../evidence/layout.js';
import type { Gap } from '../evidence/schema.js';

export type Count = Gap['count'];
export const addCounts = (a: Count, b: Count): Count => (a === 'unknown' || b === 'unknown' ? 'unknown' : a + b);

export interface Loss {
  source: SourceName;
  reason: string;
  count: Count;
  /** Both default to now. A null end means that the loss goes on. */
  fromMs?: number;
  toMs?: number | null;
  detail?: string;
  sha256?: string;
}

const UNITS = { terminal: 'bytes', packets: 'packets', audit: 'records', pacct: 'records' } as const;
const QUIET_MS = 1000;
const LONGEST_MS = 60_000;

function gapOf({ fromMs = clock.wallMs(), toMs = clock.wallMs(), ...loss }: Loss): Gap {
  return { ...loss, from: iso(fromMs), to: toMs === null ? null : iso(toMs), unit: UNITS[loss.source] };
}

/** Since boot, by source: the gap records written, and the sum of their known counts. */
export type LossTotals = Record<SourceName, { gaps: number; counted: number }>;

export const noLosses = (): LossTotals =>
  Object.fromEntries(SOURCES.map((source) => [source, { gaps: 0, counted: 0 }])) as LossTotals;

/** Merges a run of like losses into one gap record, so that a full disk is not asked to hold thousands. */
export class Losses {
  private readonly running = new Map<string, { gap: Gap; firstUs: number; lastUs: number }>();

  constructor(
    private readonly totals: LossTotals,
    private readonly write: (gap: Gap) => void,
  ) {}

  add(loss: Loss): void {
    const [gap, now, key] = [gapOf(loss), clock.monotonicUs(), `${loss.source} ${loss.reason}`];
    const run = this.running.get(key);
    if (!run) this.running.set(key, { gap, firstUs: now, lastUs: now });
    else
      Object.assign(run, {
        lastUs: now,
        gap: { ...gap, from: run.gap.from, count: addCounts(run.gap.count, gap.count) },
      });
  }

  /** Writes the runs that have ended, or all of them. */
  flush(all = false): void {
    const now = clock.monotonicUs();
    for (const [key, { gap, firstUs, lastUs }] of this.running) {
      if (!all && now - lastUs < QUIET_MS * 1000 && now - firstUs < LONGEST_MS * 1000) continue;
      this.running.delete(key);
      this.totals[gap.source].gaps++;
      if (gap.count !== 'unknown') this.totals[gap.source].counted += gap.count;
      this.write(gap);
    }
  }
}
