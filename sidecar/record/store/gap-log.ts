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
  /** Both default to now. With a null `toMs` the gap goes on, until a report of the same kind gives it an end. */
  fromMs?: number;
  toMs?: number | null;
  detail?: string;
  sha256?: string;
  /** Given only if `count` is not in the source's usual unit. */
  unit?: Gap['unit'];
  /** The run that it counts against, for a gap that goes into the journal and not into a session. */
  run?: string;
  /** An outage is one gap, although its reason may change. */
  isOutage?: boolean;
  /** Ends an outage in which nothing can have been lost. */
  withdrawn?: true;
  /** The journal has this gap too, so the totals do not count it again. */
  isShared?: boolean;
}

const UNITS = { terminal: 'bytes', packets: 'packets', audit: 'records', pacct: 'records' } as const;
/** A gap is complete once no report has added to it for this long. */
const QUIET_US = 1e6;
/** The count of a gap that goes on is written after this long, and then after twice as long each time. */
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
  /** Whether the volume refuses the sources' records, so that more reports of the same kind are sure to come. */
  isFull(): boolean;
  changed?(): void;
}

interface OpenGap {
  /** The gap as it stands. `to` is the end of the latest report. */
  line: GapLine;
  lastUs: number;
  updateUs: number;
  waitUs: number;
  /** The gap's last line in the chain. `isStale` says that a report has come since. */
  written?: GapLine;
  isStale: boolean;
}

function lineOf(report: GapReport, earlier?: GapLine): GapLine {
  const { source, reason, detail, sha256, run, fromMs = clock.wallMs(), toMs = clock.wallMs() } = report;
  const [from, to] = [iso(fromMs), toMs === null ? null : iso(toMs)];
  const runs = [...new Set([...(earlier?.runs ?? []), ...(run ? [run] : [])])].slice(0, MAX_LISTED_RUNS);
  return {
    type: 'gap',
    id: earlier?.id ?? randomBytes(8).toString('hex'),
    source,
    reason,
    from: earlier && earlier.from < from ? earlier.from : from,
    to: to && earlier?.to && earlier.to > to ? earlier.to : to,
    count: addCounts(earlier?.count ?? 0, report.count),
    unit: report.unit ?? UNITS[source],
    detail,
    sha256,
    withdrawn: report.withdrawn,
    runs: runs.length > 0 ? runs : undefined,
  };
}

/**
 * Writes each gap as it begins. Reports of the same kind that follow are added to it, so that a full disk is not asked
 * to hold thousands of lines.
 */
export class GapLog {
  private readonly open = new Map<string, OpenGap>();

  constructor(
    private readonly totals: GapTotals,
    private readonly writer: GapWriter,
  ) {}

  /** The gaps that have changed since they were last given to the chain. */
  get unwritten(): GapLine[] {
    return [...this.open.values()].flatMap(({ line, isStale }) => (isStale ? line : []));
  }

  add(report: GapReport): void {
    const key = report.isOutage ? report.source : `${report.source} ${report.reason} ${report.unit}`;
    const [known, now] = [this.open.get(key), clock.monotonicUs()];
    const line = lineOf(report, known?.line);
    const gap = {
      updateUs: now + FIRST_UPDATE_US,
      waitUs: FIRST_UPDATE_US,
      ...known,
      line,
      lastUs: now,
      isStale: true,
    };
    this.open.set(key, gap);
    if (!known && !report.isShared) this.totals[report.source].gaps++;
    if (report.count !== 'unknown' && !report.unit && !report.isShared)
      this.totals[report.source].counted += report.count;

    if (this.writer.isBlocked()) return this.writer.changed?.();
    if (known?.line.to === null && line.to && !this.writer.isFull()) this.end(key, gap);
    else if (!gap.written) this.write(gap, line);
    else if (gap.written.to) this.write(gap, { ...line, to: null });
    this.writer.changed?.();
  }

  /** Completes the gaps that have ended. With `all`, every gap is written as it stands. */
  flush(all = false): void {
    const now = clock.monotonicUs();
    for (const [key, gap] of this.open) {
      const { line, written, isStale } = gap;
      if (!all && this.writer.isBlocked()) break;
      if (line.to && (all || (now - gap.lastUs >= QUIET_US && !this.writer.isFull()))) this.end(key, gap);
      else if (isStale && (all || !written || now >= gap.updateUs)) {
        gap.updateUs = now + (gap.waitUs *= 2);
        this.write(gap, { ...line, to: null });
      }
    }
    this.writer.changed?.();
  }

  private end(key: string, gap: OpenGap): void {
    if (gap.written !== gap.line) this.write(gap, gap.line);
    this.open.delete(key);
  }

  private write(gap: OpenGap, line: GapLine): void {
    [gap.written, gap.isStale] = [line, false];
    this.writer.write(line);
  }
}
