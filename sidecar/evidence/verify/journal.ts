import { plural } from '../../base/amounts.js';
import { enclosing } from '../journal-parts.js';
import type { Gap } from '../schema.js';
import { FILES, LAB_FOLDERS, sessionFolder } from '../layout.js';
import { finding, notSynced, type Finding } from './findings.js';
import { overlap, type History, type Interval } from './history.js';
import type { PowerCut } from './power-cut.js';

/** A session that is present, reduced to what the journal can confirm. */
export interface Present {
  label: string;
  run: string;
  id?: string;
  span?: Interval;
  /** The manifest's hash, if it has one. */
  seal?: string;
  publicKey?: string;
}

/** What is being verified. The journal on a volume is the original, and the one in a harvested run a copy. */
export interface Scope {
  harvested: boolean;
  /** Unset for a whole volume. */
  run?: string;
}

export function checkSeal({ label, id, seal, publicKey }: Present, history: History, { harvested }: Scope): Finding[] {
  const { seal: sealed, wasRecovered } = history.sessions.get(id ?? '') ?? {};
  if (!sealed || sealed === seal) return [];
  // The copy has the lab's own first seal, which a power cut then took from the volume.
  if (seal && harvested && wasRecovered && history.keys.has(publicKey!)) return [];
  if (seal) return [finding('SEAL_MISMATCH', label, 'is not the manifest that the journal recorded', FILES.manifest)];
  return harvested
    ? [finding('NOT_HARVESTED', label, 'was sealed after this copy was made: harvest the run again')]
    : [finding('MANIFEST_REMOVED', label, 'is missing, although the journal has its seal', FILES.manifest)];
}

type Timed = Pick<Present, 'run' | 'span'>;

function runSpans(history: History, present: Timed[]): Map<string, Interval> {
  const spans = new Map<string, Interval>();
  for (const { run, span } of [...history.sessions.values(), ...present]) {
    if (!span || run === LAB_FOLDERS.unrecorded) continue;
    spans.set(run, enclosing([spans.get(run) ?? span, span]));
  }
  return spans;
}

/** Which of a lab's troubles are this scope's. */
export class Relevance {
  readonly #own: Interval | undefined;
  readonly #others: Interval[];
  readonly #run: string | undefined;

  /** With no `run`, all are. */
  constructor(history: History, present: Timed[], run?: string) {
    const spans = runSpans(history, present);
    this.#own = run === undefined ? [-Infinity, Infinity] : spans.get(run);
    this.#run = run;
    this.#others = [...spans].flatMap(([other, span]) => (other === run ? [] : [span]));
  }

  ofGap(span: Interval, gap?: Gap): boolean {
    return !this.#own || overlap(span, this.#own) || gap?.runs?.includes(this.#run!) === true;
  }

  /** An unrecorded login names no run, so it may be the work of any that it overlaps. */
  ofUnrecorded(span: Interval): boolean {
    return this.ofGap(span);
  }

  /** Whether no run that is known here answers for this time. */
  isBetweenRuns(span: Interval): boolean {
    return !this.ofGap(span) && !this.#others.some((other) => overlap(span, other));
  }
}

/** Sessions that the journal has and the folder lacks, and the reverse. */
export function* checkRoster(
  history: History,
  present: Present[],
  scope: Scope,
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
        ? relevance.ofUnrecorded(session.span)
        : session.run === (scope.run ?? session.run);
    if (!isOurs || ids.has(id) || unreadable.has(label)) continue;
    if (scope.harvested) {
      const remedy = session.pruned ? ', and has been pruned from the volume' : ': harvest the run again';
      yield finding('NOT_HARVESTED', label, `is in the journal, but was never harvested${remedy}`);
    } else if (session.pruned) pruned++;
    else if (session.seal && cut?.threatens(id)) yield notSynced(label);
    else if (session.seal) yield finding('SESSION_DELETED', label, 'was sealed and never pruned, but is gone');
    else yield finding('UNSEALED', label, 'was opened and never sealed, and its folder is gone');
  }
  if (pruned > 0) yield finding('PRUNED', scope.run ?? 'volume', `${plural(pruned, 'session')} removed by prune`);

  const unknown = present
    .filter(({ id, span }) => id && !history.sessions.has(id) && span![0] > history.forkedAt)
    .filter(({ run, span }) => !history.isPartial || run !== LAB_FOLDERS.unrecorded || relevance.ofUnrecorded(span!));
  if (!scope.harvested)
    for (const { label } of unknown) yield finding('NOT_JOURNALLED', label, 'is not in the journal');
  else if (unknown.length > 0) {
    const message = `the journal lacks ${plural(unknown.length, 'session')}, so others may be missing: harvest the run again`;
    yield finding('NO_JOURNAL', scope.run!, message);
  }
}
