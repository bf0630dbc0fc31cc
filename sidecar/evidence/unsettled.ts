import { stampOf } from './layout.js';
import type { SignedDigest } from './power-cut.js';
import type { Carried, JournalEntry, Link } from './schema.js';

export type JournalLine = JournalEntry & Link;
type Line<Type> = Extract<Carried, { type: Type }>;

/** What the journal has begun and not finished, or has signed and not yet seen reach the disk. */
export class Unsettled {
  /** By recording id: the line that opened it, or its pending seal. */
  readonly sessions = new Map<string, Line<'open' | 'seal' | 'cut'>>();
  /** By the segment's first path: its newest line whose bytes have been synced, and the pending lines after that. */
  readonly segments = new Map<string, Line<'segment'>[]>();
  /** The gaps that go on, by id. */
  readonly gaps = new Map<string, Line<'gap'>>();
  /** The time in the name of the newest segment. */
  newestSegment = 0;
  /** The evidence format of the newest boot. */
  format = 0;

  take(line: JournalLine): void {
    if (line.type === 'boot' || line.type === 'part') {
      this.format = line.format;
      this.gaps.clear();
    }
    if (line.type === 'part') {
      this.sessions.clear();
      this.segments.clear();
      this.newestSegment = line.newestSegment;
      for (const carried of line.carried) this.take(carried);
    } else if (line.type === 'prune' || (line.type === 'seal' && !line.pending)) this.sessions.delete(line.id);
    else if (line.type === 'open' || line.type === 'seal' || line.type === 'cut') this.sessions.set(line.id, line);
    else if (line.type === 'dropped') this.segments.delete(line.file);
    else if (line.type === 'synced') this.#settle(({ seq }) => line.from <= seq && seq < line.synced);
    else if (line.type === 'gap' && line.id) void (line.to ? this.gaps.delete(line.id) : this.gaps.set(line.id, line));
    else if (line.type === 'segment') {
      this.newestSegment = Math.max(this.newestSegment, stampOf(line.file));
      // Format 1 did not sync its segments.
      const taken = this.format === 1 && !line.final ? { ...line, pending: true as const } : line;
      const earlier = line.recovered || this.format === 1 ? [] : (this.segments.get(line.file) ?? []);
      this.#keep(line.file, [...earlier, taken]);
    }
  }

  signedDigestsOf(file: string): SignedDigest[] {
    return (this.segments.get(file) ?? []).map(({ size, sha256, pending }) => ({ size, sha256, isSynced: !pending }));
  }

  /**
   * The lines from which `take` would build this again. Of unended gaps with one source and reason, the first covers
   * the rest.
   */
  lines(): Carried[] {
    const gaps = [...this.gaps.values()].reverse().map((gap) => [`${gap.source} ${gap.reason}`, gap] as const);
    return [...this.sessions.values(), ...[...this.segments.values()].flat(), ...new Map(gaps).values()];
  }

  #settle(isSynced: (line: Link) => boolean): void {
    for (const [id, line] of this.sessions) if (line.type === 'seal' && isSynced(line)) this.sessions.delete(id);
    for (const [file, lines] of this.segments) {
      this.#keep(
        file,
        lines.map((line) => (isSynced(line) ? { ...line, pending: undefined } : line)),
      );
    }
  }

  #keep(file: string, lines: Line<'segment'>[]): void {
    const newest = lines.findLastIndex(({ pending }) => !pending);
    if (lines[newest]?.final) this.segments.delete(file);
    else this.segments.set(file, lines.slice(Math.max(0, newest)));
  }
}
