import { basename, join } from 'node:path';
import type { ChainEnd } from '../account.js';
import { LatestGaps } from '../gaps.js';
import { identityOf, indexFile, partDamage, PartCache, topicOf } from '../journal-files.js';
import {
  overlap,
  planJournal,
  sessionInterval,
  type Focus,
  type JournalPlan,
  type Interval,
} from '../journal-parts.js';
import { JOURNAL_FILE, type SessionName } from '../layout.js';
import type { Digest, Gap } from '../schema.js';
import { Unsettled, type JournalLine } from '../unsettled.js';
import { finding, gapFinding, type Finding } from './findings.js';

export { overlap, type Interval };

/** A gap with no end goes on until `until`. */
export const intervalOfGap = ({ from, to }: Gap, until = Infinity): Interval => [
  Date.parse(from),
  to ? Date.parse(to) : until,
];

export interface JournalledSession extends SessionName {
  interval: Interval;
  /** The manifest's hash, once sealed. */
  seal?: string;
  /**
   * It was sealed by a boot after a crash. A copy from before a power cut may have an earlier seal, which the volume
   * lost.
   */
  wasRecovered?: boolean;
  pruned?: boolean;
}

type Entry<Type> = Extract<JournalLine, { type: Type }>;

/** How a lab's journal ends, and which of its older files are absent or, with `damage`, not as they were signed. */
export type JournalEnd = ChainEnd & { plan: JournalPlan; faults: { file: string; damage?: string }[] };

/** What the journals of one or more labs say has happened. */
export class History {
  readonly keys = new Set<string>();
  /** By recording id. */
  readonly sessions = new Map<string, JournalledSession>();
  /** By file name, which a move to the archive keeps. */
  readonly segments = new Map<
    string,
    { file: string; final: boolean; dropped: boolean; run?: string; wasRecovered?: boolean }
  >();
  readonly segmentDigests = new Map<string, Digest[]>();
  /** The journal's gaps, forks and torn lines. A finding's subject is the name of the lab's folder. */
  readonly gaps: { interval: Interval; finding: Finding; gap?: Gap }[] = [];
  /** When the journal last started again. It says nothing of earlier times. */
  forkedAt = -Infinity;
  /** Whether some older parts were not read, so that the journal may know of more than this does. */
  isPartial = false;
  /** What is unfinished at the end of the last lab's journal. */
  readonly unsettled = new Unsettled();

  readonly notices: Entry<'boot' | 'clock-step' | 'denial'>[] = [];
  /** How each lab's journal ends, or nothing where it has none. What comes before any damage has been taken in. */
  readonly ends: (JournalEnd | undefined)[];

  /** With a `focus`, only the parts of each journal that bear on it are read. */
  constructor(labs: string[], focus?: Focus, cache = new PartCache()) {
    this.ends = labs.map((lab) => this.#read(lab, planJournal(lab, cache, focus), cache));
  }

  /** Takes in a further line about a session or a segment. False for a line that takes a new reading of the journal. */
  follow(line: JournalLine): boolean {
    if (line.type === 'open' || line.type === 'seal') this.#session(line);
    else if (line.type === 'segment' || line.type === 'dropped') this.#segment(line);
    else return line.type === 'synced';
    return true;
  }

  #read(folder: string, plan: JournalPlan, cache: PartCache): JournalEnd | undefined {
    const { current, header, index, older } = plan;
    if (!current) return undefined;
    const [lab, gaps] = [basename(folder), new LatestGaps()];
    const faults: JournalEnd['faults'] = [];
    let before = -Infinity;
    const take = (line: JournalLine): void => {
      this.#take(line, lab, gaps, before);
      if (line.type !== 'boot') before = Date.parse(line.at);
    };
    if (header && !index)
      faults.push({ file: indexFile(header.chain), damage: 'is not the index that the journal signed' });
    let whole = 0;
    for (const { number, file, topics, isOptional } of older) {
      const part = cache.read(join(folder, file));
      const damage = part && partDamage(part, index!, number);
      if (damage || (!part && !isOptional)) faults.push({ file, damage });
      if (!part || damage) continue;
      for (const line of part.entries) if (!topics || topics.has(topicOf(line) ?? '')) take(line);
      if (!topics) whole++;
      // The next part that is read says again which gaps go on.
      gaps.endAll(before);
    }
    this.isPartial ||= whole < (header?.number ?? 0);
    const { entries, ...end } = current;
    for (const line of entries) {
      take(line);
      this.unsettled.take(line);
    }
    for (const { line: gap, until } of gaps.all()) {
      this.#addGap(intervalOfGap(gap, until), gapFinding(lab, gap), gap);
    }
    if (end.torn.length > 0 && !end.newer)
      this.#addGap([before, Infinity], finding('JOURNAL_TORN', lab, "the journal's last line is cut short"));
    return { ...end, plan, faults };
  }

  #take(line: JournalLine, lab: string, gaps: LatestGaps, before: number): void {
    const at = Date.parse(line.at);
    if (line.type === 'boot' || line.type === 'part') this.keys.add(line.publicKey);
    if (line.type === 'boot') gaps.endAll(at);
    if (line.type === 'part') for (const carried of line.carried) this.#take(carried, lab, gaps, before);
    else if ('attempt' in line) this.#session(line);
    else if (line.type === 'segment' || line.type === 'dropped') this.#segment(line);
    else if (line.type === 'gap') gaps.take(line);
    else if (line.type === 'boot' || line.type === 'clock-step' || (line.type === 'denial' && line.mode === 'enforce'))
      this.notices.push(line);
    else if (line.type === 'torn') {
      this.#addGap([before, at], finding('JOURNAL_TORN', lab, `a crash before ${line.at} cut a journal entry short`));
    } else if (line.type === 'fork') {
      this.forkedAt = Math.max(this.forkedAt, at);
      const message = `the journal started again at ${line.at} (${line.reason}), and says nothing of earlier sessions`;
      this.#addGap([-Infinity, at], finding('JOURNAL_FORKED', lab, message));
    }
  }

  #session(entry: Entry<'open' | 'seal' | 'cut' | 'prune'>): void {
    const { id, run, session, attempt } = entry;
    if (entry.type === 'prune' && entry.unstored) return void this.sessions.delete(id);
    const earlier = this.sessions.get(id);
    const known: JournalledSession = {
      run,
      session,
      attempt,
      ...earlier,
      interval: sessionInterval(earlier?.interval, entry),
    };
    if (entry.type === 'seal') [known.seal, known.wasRecovered] = [entry.manifest, entry.reason === 'interrupted'];
    if (entry.type === 'cut') known.seal = undefined;
    if (entry.type === 'prune') known.pruned = true;
    this.sessions.set(id, known);
  }

  #segment(entry: Entry<'segment' | 'dropped'>): void {
    const { file, size, sha256 } = entry;
    const [name, dropped] = [basename(file), entry.type === 'dropped'];
    const known = this.segments.get(name);
    const { run = known?.run, recovered = known?.wasRecovered, final = true } = entry.type === 'segment' ? entry : {};
    this.segments.set(name, { file, final, dropped, run, wasRecovered: recovered });
    if (!known) this.segmentDigests.set(name, []);
    // What a power cut took from the file is no longer signed.
    if (recovered)
      this.segmentDigests.set(
        name,
        this.segmentDigests.get(name)!.filter((each) => each.size <= size),
      );
    this.segmentDigests.get(name)!.push({ size, sha256 });
  }

  #addGap(interval: Interval, finding: Finding, gap?: Gap): void {
    this.gaps.push({ interval, finding, gap });
  }
}

export const isSound = (end: JournalEnd | undefined): boolean => !end?.damage && !end?.newer;

type SoundHistory = { history: History; ends: History['ends'] };
const lastRead = new WeakMap<PartCache, SoundHistory & { identity: string }>();

/**
 * The history of those journals that are sound: nothing in a damaged one is believed. `ends` has an entry for each of
 * `labs`. Runs that need the same files share a result.
 */
export function soundHistory(labs: string[], focus?: Focus, cache = new PartCache()): SoundHistory {
  const identity = JSON.stringify(
    labs.map((lab) => {
      const current = identityOf(join(lab, JOURNAL_FILE));
      const { index, older } = planJournal(lab, cache, focus);
      const parts = older.map(({ file, topics = [], isOptional }) => [
        file,
        identityOf(join(lab, file)),
        isOptional,
        ...topics,
      ]);
      return [basename(lab), current, index?.length, parts];
    }),
  );
  if (lastRead.get(cache)?.identity !== identity) {
    const history = new History(labs, focus, cache);
    const sound = labs.filter((_lab, index) => isSound(history.ends[index]));
    const believed = sound.length < labs.length ? new History(sound, focus, cache) : history;
    lastRead.set(cache, { identity, history: believed, ends: history.ends });
  }
  return lastRead.get(cache)!;
}
