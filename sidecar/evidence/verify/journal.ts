import { plural } from '../../base/amounts.js';
import { enclosing } from '../journal-parts.js';
import type { Gap } from '../schema.js';
import { FILES, LAB_FOLDERS, sessionFolder } from '../layout.js';
import { finding, notSynced, type Finding } from './findings.js';
import { overlap, type History, type Interval } from './history.js';
import type { PowerCut } from './power-cut.js';

/** A session that is present, reduced to what the journal can confirm. */
export interface PresentSession {
  label: string;
  run: string;
  id?: string;
  interval?: Interval;
  /** The manifest's hash, if it has one. */
  seal?: string;
  publicKey?: string;
}

/**
 * Where the evidence that is being checked lies. The journal on a volume is the original, and the one in a harvested
 * run a copy.
 */
export interface CheckContext {
  harvested: boolean;
  /** Unset for a whole volume. */
  run?: string;
}

export function checkSeal(
  { label, id, seal, publicKey }: PresentSession,
  history: History,
  { harvested }: CheckContext,
): Finding[] {
  const { seal: sealed, wasRecovered } = history.sessions.get(id ?? '') ?? {};
  if (!sealed || sealed === seal) return [];
  // The copy has the lab's own first seal, which a power cut then took from the volume.
  if (seal && harvested && wasRecovered && history.keys.has(publicKey!)) return [];
  if (seal) return [finding('SEAL_MISMATCH', label, 'is not the manifest that the journal recorded', FILES.manifest)];
  return harvested
    ? [finding('NOT_HARVESTED', label, 'was sealed after this copy was made: harvest the run again')]
    : [finding('MANIFEST_REMOVED', label, 'is missing, although the journal has its seal', FILES.manifest)];
}

type Timed = Pick<PresentSession, 'run' | 'interval'>;

function runIntervals(history: History, present: Timed[]): Map<string, Interval> {
  const intervals = new Map<string, Interval>();
  for (const { run, interval } of [...history.sessions.values(), ...present]) {
    if (!interval || run === LAB_FOLDERS.unrecorded) continue;
    intervals.set(run, enclosing([intervals.get(run) ?? interval, interval]));
  }
  return intervals;
}

/** Says which of a lab's gaps and unrecorded logins count against the evidence that is being checked. */
export class Relevance {
  readonly #own: Interval | undefined;
  readonly #others: Interval[];
  readonly #run: string | undefined;

  /** With no `run`, all of them count. */
  constructor(history: History, present: Timed[], run?: string) {
    const intervals = runIntervals(history, present);
    this.#own = run === undefined ? [-Infinity, Infinity] : intervals.get(run);
    this.#run = run;
    this.#others = [...intervals].flatMap(([other, interval]) => (other === run ? [] : [interval]));
  }

  ofGap(interval: Interval, gap?: Gap): boolean {
    return !this.#own || overlap(interval, this.#own) || gap?.runs?.includes(this.#run!) === true;
  }

  /** An unrecorded login names no run, so it may be the work of any that it overlaps. */
  ofUnrecorded(interval: Interval): boolean {
    return this.ofGap(interval);
  }

  /** Whether this interval overlaps no run that is known here. */
  isBetweenRuns(interval: Interval): boolean {
    return !this.ofGap(interval) && !this.#others.some((other) => overlap(interval, other));
  }
}

/** Sessions that the journal has and the folder lacks, and the reverse. */
export function* checkSessionList(
  history: History,
  present: PresentSession[],
  context: CheckContext,
  relevance: Relevance,
  cut: PowerCut | undefined,
): Generator<Finding> {
  const ids = new Set(present.map(({ id }) => id));
  const unreadable = new Set(present.flatMap(({ id, label }) => (id ? [] : label)));
  let pruned = 0;
  for (const [id, session] of history.sessions) {
    const label = sessionFolder(session);
    const isOurs =
      session.run === LAB_FOLDERS.unrecorded
        ? relevance.ofUnrecorded(session.interval)
        : session.run === (context.run ?? session.run);
    if (!isOurs || ids.has(id) || unreadable.has(label)) continue;
    if (context.harvested) {
      const remedy = session.pruned ? ', and has been pruned from the volume' : ': harvest the run again';
      yield finding('NOT_HARVESTED', label, `is in the journal, but was never harvested${remedy}`);
    } else if (session.pruned) pruned++;
    else if (session.seal && cut?.mayHaveLost(id)) yield notSynced(label);
    else if (session.seal) yield finding('SESSION_DELETED', label, 'was sealed and never pruned, but is gone');
    else yield finding('UNSEALED', label, 'was opened and never sealed, and its folder is gone');
  }
  if (pruned > 0) yield finding('PRUNED', context.run ?? 'volume', `${plural(pruned, 'session')} removed by prune`);

  const unknown = present
    .filter(({ id, interval }) => id && !history.sessions.has(id) && interval![0] > history.forkedAt)
    .filter(
      ({ run, interval }) => !history.isPartial || run !== LAB_FOLDERS.unrecorded || relevance.ofUnrecorded(interval!),
    );
  if (!context.harvested)
    for (const { label } of unknown) yield finding('NOT_JOURNALLED', label, 'is not in the journal');
  else if (unknown.length > 0) {
    const message = `the journal lacks ${plural(unknown.length, 'session')}, so others may be missing: harvest the run again`;
    yield finding('NO_JOURNAL', context.run!, message);
  }
}
