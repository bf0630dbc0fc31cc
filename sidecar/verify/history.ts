import { basename } from 'node:path';
import type { SessionName } from '../evidence/layout.js';
import type { Digest, Gap, JournalEntry, Link } from '../evidence/schema.js';
import { addDigest } from './examine.js';
import { finding, gapFinding, type Finding } from './findings.js';

/** Epoch milliseconds. What has not ended runs to Infinity. */
export type Span = [from: number, to: number];

export const overlap = (a: Span, b: Span): boolean => a[0] <= b[1] && b[0] <= a[1];

export interface JournalledSession extends SessionName {
  span: Span;
  /** The manifest's hash, once sealed. */
  seal?: string;
  pruned?: boolean;
}

/** What the journals of one or more labs say has happened. */
export class History {
  readonly keys = new Set<string>();
  /** By recording id. */
  readonly sessions = new Map<string, JournalledSession>();
  /** By file name, which a move to the archive keeps. */
  readonly segments = new Map<string, { file: string; final: boolean; dropped: boolean }>();
  readonly segmentDigests = new Map<string, Digest[]>();
  /** Times for which the lab cannot vouch. */
  readonly holes: { span: Span; finding: Finding; gap?: Gap }[] = [];
  /** Nothing before this is in the chain. */
  forkedAt = -Infinity;

  add(lab: string, entries: (JournalEntry & Link)[], isTorn: boolean): void {
    const gaps = new Map<string, { gap: Gap; until: number }>();
    let before = -Infinity;
    for (const entry of entries) {
      const at = Date.parse(entry.at);
      if (entry.type === 'boot') {
        this.keys.add(entry.publicKey);
        for (const open of gaps.values()) open.until = Math.min(open.until, at);
        continue;
      }
      if (entry.type === 'open' || entry.type === 'seal' || entry.type === 'prune') {
        const { id, run, session, attempt } = entry;
        const known: JournalledSession = this.sessions.get(id) ?? { run, session, attempt, span: [at, Infinity] };
        if (entry.type === 'seal') known.seal = entry.manifest;
        if (entry.type === 'prune') known.pruned = true;
        if (entry.type !== 'open') known.span[1] = Math.min(known.span[1], at);
        this.sessions.set(id, known);
      } else if (entry.type === 'segment' || entry.type === 'dropped') {
        const dropped = entry.type === 'dropped';
        this.segments.set(basename(entry.file), { file: entry.file, final: dropped || entry.final, dropped });
        addDigest(this.segmentDigests, basename(entry.file), entry);
      } else if (entry.type === 'gap') {
        // A loss that is written down as it starts is written again when it ends.
        const key = [entry.source, entry.reason, entry.from];
        if (entry.to && gaps.get(String(key))?.gap.to) key.push(String(entry.seq));
        gaps.set(String(key), { gap: entry, until: Infinity });
      } else if (entry.type === 'torn') {
        this.#hole([before, at], finding('JOURNAL_TORN', lab, `a crash before ${entry.at} cut a journal entry short`));
      } else if (entry.type === 'fork') {
        this.forkedAt = Math.max(this.forkedAt, at);
        const message = `the journal started again at ${entry.at} (${entry.reason}), and says nothing of earlier sessions`;
        this.#hole([-Infinity, at], finding('JOURNAL_FORKED', lab, message));
      }
      before = at;
    }
    for (const { gap, until } of gaps.values()) {
      this.#hole([Date.parse(gap.from), gap.to ? Date.parse(gap.to) : until], gapFinding(lab, gap), gap);
    }
    if (isTorn) this.#hole([before, Infinity], finding('JOURNAL_TORN', lab, "the journal's last line is cut short"));
  }

  #hole(span: Span, finding: Finding, gap?: Gap): void {
    this.holes.push({ span, finding, gap });
  }
}
