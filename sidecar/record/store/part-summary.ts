import type { ChainHead } from '../../evidence/chain.js';
import { runsOf, shortName, topicOf } from '../../evidence/journal-files.js';
import { enclosing, type Interval } from '../../evidence/journal-parts.js';
import type { IndexLine, PartHeader } from '../../evidence/schema.js';
import { Unsettled, type JournalLine } from '../../evidence/unsettled.js';

const widened = (known: Interval | undefined, more: Interval): Interval => (known ? enclosing([known, more]) : more);

/** All that the writer remembers of the journal's current part: its line of the index, and what the next part carries on. */
export class PartSummary {
  header?: PartHeader;
  readonly unsettled = new Unsettled();
  /** The runs, segments and unrecorded logins that the part names. */
  readonly names = new Set<string>();
  private readonly carriedGaps = new Set<string | undefined>();
  /** The time of the part's lines, and of the gaps that reach into it. */
  private own?: Interval;
  /** The time of gaps that ended before the part began, such as those of a pcap file that has now been rotated away. */
  private earlier?: Interval;

  take(line: JournalLine): void {
    this.unsettled.take(line);
    const at = Date.parse(line.at);
    this.own = widened(this.own, [line.type === 'fork' ? 0 : at, at]);
    for (const name of [...runsOf(line), topicOf(line)]) if (name) this.names.add(name);
    if (line.type === 'part') {
      this.header = line;
      for (const carried of line.carried) if (carried.type === 'gap') this.carriedGaps.add(carried.id);
    } else if (line.type === 'gap' && !this.carriedGaps.has(line.id)) {
      const gap: Interval = [Date.parse(line.from), line.to ? Date.parse(line.to) : at];
      if (gap[1] < this.own[0]) this.earlier = widened(this.earlier, gap);
      else this.own = widened(this.own, gap);
    }
  }

  indexLine(end: ChainHead): string {
    const spans = [this.own, this.earlier].filter((interval) => interval !== undefined);
    return `${JSON.stringify({ end, spans, names: [...this.names].map(shortName).join(' ') } satisfies IndexLine)}\n`;
  }
}
