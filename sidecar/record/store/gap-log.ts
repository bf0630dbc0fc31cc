import { randomBytes } from 'node:crypto';
import { clock, iso } from '../../base/clock.js';
import { SOURCES, type SourceName } from '../../evidence/layout.js';
import type { Gap, GapLine } from '../../evidence/schema.js';

export type Count = Gap['count'];
export const addCounts = (a: Count, b: Count): Count => (a === 'unknown' || b === 'unknown' ? 'unknown' : a + b);

export interface GapReport {
  source: SourceName;
  reason: string;
  count: Count;
  /** Both default to now. A null end means that the loss goes on, until a like one with an end. */
  fromMs?: number;
  toMs?: number | null;
  detail?: string;
  sha256?: string;
  /** If it is not the source's own. */
  unit?: Gap['unit'];
  /** The run that suffered it, for a loss that no session can hold. */
  run?: string;
  /** An outage is one gap, although its reason may change. */
  isOutage?: boolean;
  /** Ends an outage in which nothing can have been lost. */
  withdrawn?: true;
  /** The journal has this loss too, so the totals do not count it again. */
  isShared?: boolean;
}

const UNITS = { terminal: 'bytes', packets: 'packets', audit: 'records', pacct: 'records' } as const;
const QUIET_US = 1e6;
/** The count of a loss that goes on is written after this long, and then after twice as long each time. */
const FIRST_UPDATE_US = 10e6;
const MAX_LISTED_RUNS = 100;

/** Since boot, by source: the gaps, and the sum of their known counts in the source's own unit. */
export type GapTotals = Record<SourceName, { gaps: number; counted: number }>;

export const noGaps = (): GapTotals =>
  Object.fromEntries(SOURCES.map((source) => [source, { gaps: 0, counted: 0 }])) as GapTotals;

/** The chain that takes the gaps. */
export interface GapWriter {
  write(line: GapLine): void;
  /** Whether earlier lines still wait for room on the disk. */
  isBlocked(): boolean;
  /** Whether the sources' records are being refused, so that the next like loss is only a matter of time. */
  isFull(): boolean;
  changed?(): void;
}

interface Series {
  /** With `to` as the end of the latest loss. */
  line: GapLine;
  lastUs: number;
  updateUs: number;
  waitUs: number;
  /** What the chain has, and whether that is the latest. */
  written?: GapLine;
  isStale: boolean;
}

function lineOf(loss: GapReport, earlier?: GapLine): GapLine {
  const { source, reason, detail, sha256, run, fromMs = clock.wallMs(), toMs = clock.wallMs() } = loss;
  const [from, to] = [iso(fromMs), toMs === null ? null : iso(toMs)];
  const runs = [...new Set([...(earlier?.runs ?? []), ...(run ? [run] : [])])].slice(0, MAX_LISTED_RUNS);
  return {
    type: 'gap',
    id: earlier?.id ?? randomBytes(8).toString('hex'),
    source,
    reason,
    from: earlier && earlier.from < from ? earlier.from : from,
    to: to && earlier?.to && earlier.to > to ? earlier.to : to,
    count: addCounts(earlier?.count ?? 0, loss.count),
    unit: loss.unit ?? UNITS[source],
    detail,
    sha256,
    withdrawn: loss.withdrawn,
    runs: runs.length > 0 ? runs : undefined,
  };
}

/** Writes each gap as it begins. Like losses that follow become a part of it, so that a full disk is not asked to hold thousands. */
export class GapLog {
  private readonly series = new Map<string, Series>();

  constructor(
    private readonly totals: GapTotals,
    private readonly writer: GapWriter,
  ) {}

  /** The gaps as they stand, where the chain has not been given that. */
  get unwritten(): GapLine[] {
    return [...this.series.values()].flatMap(({ line, isStale }) => (isStale ? line : []));
  }

  add(loss: GapReport): void {
    const key = loss.isOutage ? loss.source : `${loss.source} ${loss.reason} ${loss.unit}`;
    const [known, now] = [this.series.get(key), clock.monotonicUs()];
    const line = lineOf(loss, known?.line);
    const series = {
      updateUs: now + FIRST_UPDATE_US,
      waitUs: FIRST_UPDATE_US,
      ...known,
      line,
      lastUs: now,
      isStale: true,
    };
    this.series.set(key, series);
    if (!known && !loss.isShared) this.totals[loss.source].gaps++;
    if (loss.count !== 'unknown' && !loss.unit && !loss.isShared) this.totals[loss.source].counted += loss.count;

    if (this.writer.isBlocked()) return this.writer.changed?.();
    if (known?.line.to === null && line.to && !this.writer.isFull()) this.end(key, series);
    else if (!series.written) this.write(series, line);
    else if (series.written.to) this.write(series, { ...line, to: null });
    this.writer.changed?.();
  }

  /** Completes the gaps that have ended. With `all`, every gap is written as it stands. */
  flush(all = false): void {
    const now = clock.monotonicUs();
    for (const [key, series] of this.series) {
      const { line, written, isStale } = series;
      if (!all && this.writer.isBlocked()) break;
      if (line.to && (all || (now - series.lastUs >= QUIET_US && !this.writer.isFull()))) this.end(key, series);
      else if (isStale && (all || !written || now >= series.updateUs)) {
        series.updateUs = now + (series.waitUs *= 2);
        this.write(series, { ...line, to: null });
      }
    }
    this.writer.changed?.();
  }

  private end(key: string, series: Series): void {
    if (series.written !== series.line) this.write(series, series.line);
    this.series.delete(key);
  }

  private write(series: Series, line: GapLine): void {
    [series.written, series.isStale] = [line, false];
    this.writer.write(line);
  }
}
