import { basename, join } from 'node:path';
import { scanChainFile, type ChainEnd } from '../evidence/account.js';
import { JOURNAL_FILE, type SessionName } from '../evidence/layout.js';
import { JournalEntry, type Digest, type Gap, type Link } from '../evidence/schema.js';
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

type Entry<Type> = Extract<JournalEntry, { type: Type }> & Link;
type Gaps = Map<string, { gap: Gap; until: number }>;

/** What the journals of one or more labs say has happened. */
export class History {
  readonly keys = new Set<string>();
  /** By recording id. */
  readonly sessions = new Map<string, JournalledSession>();
  /** By file name, which a move to the archive keeps. */
  readonly segments = new Map<string, { file: string; final: boolean; dropped: boolean; run?: string }>();
  readonly segmentDigests = new Map<string, Digest[]>();
  /** Times for which the lab cannot vouch. A finding's subject is the name of the lab's folder. */
  readonly holes: { span: Span; finding: Finding; gap?: Gap }[] = [];
  /** Nothing before this is in the chain. */
  forkedAt = -Infinity;

  readonly notices: Entry<'boot' | 'clock-step' | 'denial'>[] = [];
  /** How each lab's journal ends, or nothing where it has none. What comes before any damage has been taken in. */
  readonly ends: (ChainEnd | undefined)[];

  constructor(labs: string[]) {
    this.ends = labs.map((lab) => this.#read(lab));
  }

  #read(folder: string): ChainEnd | undefined {
    const lab = basename(folder);
    const gaps: Gaps = new Map();
    let before = -Infinity;
    const end = scanChainFile(join(folder, JOURNAL_FILE), JournalEntry, (entry) => {
      const at = Date.parse(entry.at);
      if (entry.type === 'boot') return this.#boot(entry, at, gaps);
      if (entry.type === 'open' || entry.type === 'seal' || entry.type === 'prune') this.#session(entry, at);
      else if (entry.type === 'segment' || entry.type === 'dropped') this.#segment(entry);
      else if (entry.type === 'clock-step' || (entry.type === 'denial' && entry.mode === 'enforce'))
        this.notices.push(entry);
      else if (entry.type === 'gap') {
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
    });
    for (const { gap, until } of gaps.values()) {
      this.#hole([Date.parse(gap.from), gap.to ? Date.parse(gap.to) : until], gapFinding(lab, gap), gap);
    }
    if (end?.torn.length)
      this.#hole([before, Infinity], finding('JOURNAL_TORN', lab, "the journal's last line is cut short"));
    return end;
  }

  #boot(entry: Entry<'boot'>, at: number, gaps: Gaps): void {
    this.keys.add(entry.publicKey);
    this.notices.push(entry);
    for (const open of gaps.values()) open.until = Math.min(open.until, at);
  }

  #session(entry: Entry<'open' | 'seal' | 'prune'>, at: number): void {
    const { id, run, session, attempt } = entry;
    const known: JournalledSession = this.sessions.get(id) ?? { run, session, attempt, span: [at, Infinity] };
    if (entry.type === 'seal') known.seal = entry.manifest;
    if (entry.type === 'prune') known.pruned = true;
    if (entry.type !== 'open') known.span[1] = Math.min(known.span[1], at);
    this.sessions.set(id, known);
  }

  #segment(entry: Entry<'segment' | 'dropped'>): void {
    const { file, size, sha256 } = entry;
    const [name, dropped] = [basename(file), entry.type === 'dropped'];
    const run = (entry.type === 'segment' ? entry.run : undefined) ?? this.segments.get(name)?.run;
    this.segments.set(name, { file, final: entry.type === 'dropped' || entry.final, dropped, run });
    if (!this.segmentDigests.has(name)) this.segmentDigests.set(name, []);
    this.segmentDigests.get(name)!.push({ size, sha256 });
  }

  #hole(span: Span, finding: Finding, gap?: Gap): void {
    this.holes.push({ span, finding, gap });
  }
}

/** Nothing in a damaged journal is believed. `ends` has one for each of `labs`. */
export function soundHistory(labs: string[]): { history: History; ends: History['ends'] } {
  const history = new History(labs);
  const sound = labs.filter((_lab, index) => !history.ends[index]?.damage);
  return { history: sound.length < labs.length ? new History(sound) : history, ends: history.ends };
}
