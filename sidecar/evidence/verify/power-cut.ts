// A file may differ from its signature in only one case: on a volume whose journal does not yet say that the file was
// synced.
import { basename, join } from 'node:path';
import { sessionFolder, stampOf } from '../layout.js';
import { unownedCopies, type Evidence, type Session } from '../locate.js';
import { remainsOf, type Remains } from '../power-cut.js';
import { salvageOf, type Salvage } from '../salvage.js';
import { startOf } from '../session.js';
import { notSynced, type Finding } from './findings.js';
import type { History } from './history.js';

export interface CutSegment extends Remains {
  path: string;
}

/** What a power cut may have taken from a volume. This never applies to a harvested copy. */
export class PowerCut {
  #labels?: Map<string, string>;

  constructor(private readonly history: History) {}

  get #isPossible(): boolean {
    return this.history.unsettled.format >= 2;
  }

  /** Whether the journal has this session's start or seal, and does not say that its files have been synced. */
  mayHaveLost(id: string): boolean {
    return this.#isPossible && this.history.unsettled.sessions.has(id);
  }

  ofSession(session: Session): Salvage | undefined {
    if (!this.#isPossible) return undefined;
    const { sessions, forkedAt } = this.history;
    const id = session.opening?.id ?? this.#idAt(session.label);
    const known = sessions.get(id ?? '');
    // The journal may have lost the line that opened it.
    const isAtRisk = known ? this.mayHaveLost(id!) : !session.opening || startOf(session) > forkedAt;
    const salvage = isAtRisk && salvageOf(session.folder, known?.seal !== undefined);
    return typeof salvage === 'object' ? salvage : undefined;
  }

  /** The segments from which a power cut has taken bytes, by name. */
  ofSegments(evidence: Evidence): Map<string, CutSegment> {
    const { unsettled } = this.history;
    const paths = new Map(unownedCopies({ ...evidence, sessions: [] }).map(({ name, path }) => [name, path]));
    const cut = new Map<string, CutSegment>();
    // The journal may have lost the lines of the newest.
    const unknown = [...paths].filter(([name]) => stampOf(name) > unsettled.newestSegment).map(([, path]) => path);
    for (const file of this.#isPossible ? [...unsettled.segments.keys(), ...unknown] : []) {
      const name = basename(file);
      const path = paths.get(name) ?? join(evidence.labs[0]!, file);
      const remains = remainsOf(path, unsettled.signedDigestsOf(file));
      if (remains && !remains.isWhole) cut.set(name, { ...remains, path });
    }
    return cut;
  }

  #idAt(label: string): string | undefined {
    this.#labels ??= new Map(
      [...this.history.sessions].flatMap(([id, each]) => (each.pruned ? [] : [[sessionFolder(each), id]])),
    );
    return this.#labels.get(label);
  }
}

/**
 * Gives a function that takes findings about unowned files, and downgrades or drops those that a power cut explains.
 */
export function allowForPowerCut(
  evidence: Evidence,
  history: History,
  cut?: PowerCut,
): (findings: Iterable<Finding>) => Finding[] {
  let segments: Map<string, CutSegment> | undefined;
  return (findings) =>
    [...findings].flatMap((each) => {
      const name = basename(each.file ?? '');
      if (each.level !== 'altered') return each;
      // A copy from before the cut may hold more than the boot found. Those bytes count as not verified.
      if (!cut) return each.code === 'FILE_EXTENDED' && history.segments.get(name)?.wasRecovered ? [] : each;
      segments ??= cut.ofSegments(evidence);
      return segments.has(name) ? notSynced(each.subject, each.file) : each;
    });
}
