// Keeps a state folder harvested from a mirror, by harvesting the sessions that have changed on either side.
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.js';
import { harvest, type Harvest } from '../harvest/harvest.js';
import { mirrorOrigin } from '../harvest/origin.js';
import { identityOf, PartCache } from '../journal-files.js';
import { isRunId, JOURNAL_FILE } from '../layout.js';
import { locate, STATE } from '../locate.js';
import { subfolders } from '../runs.js';
import { sessionBytes } from '../session.js';
import { idOf } from '../twins.js';
import type { Verdict } from '../verify/findings.js';
import { describeFinding } from '../verify/summary.js';
import { verifyAll } from '../verify/verify.js';
import { filesIn, stateIfDue, stateOf, type Copied } from './copied.js';

/** Of the older sealed sessions, which are looked at in turn. */
const SETTLED_PER_PASS = 100;
/** With more than this, it is quicker to verify the run at once. */
const MAX_SINGLE_SESSIONS = 100;
/** How often what no session owns is harvested for its own sake. */
const SHARED_EVERY_MS = 30_000;
const RETRY_MS = 1000;

export interface Report {
  /** What is altered, missing or in conflict. */
  faults: string[];
  /** Why a harvest failed. */
  errors: string[];
  pinned: string[];
  /** Of each run, after the last harvest. */
  verdicts: Verdict[];
}

type Due = Map<string, Copied | undefined>;

const faultsOf = ({ problems, verification }: Pick<Harvest, 'problems' | 'verification'>): string[] => [
  ...problems,
  ...verification.findings.flatMap((each) =>
    each.level === 'altered' ? `${describeFinding(each)} [${each.code}]` : [],
  ),
];

const emptyReport = (): Report => ({ faults: [], errors: [], pinned: [], verdicts: [] });

export class Harvester {
  /** By run, and then by the session's folder in the mirror. */
  readonly #copied = new Map<string, Map<string, Copied>>();
  readonly #cache = new PartCache();
  /** Runs in which the last pass found a fault. A copy that crosses a write can look faulty, so it is made again first. */
  readonly #doubted = new Set<string>();
  #unvisited: string[] = [];
  #last: { run: string; at: number; journal?: string } | undefined;

  constructor(
    private readonly volume: string,
    private readonly stateDir: string,
  ) {}

  async pass(): Promise<Report> {
    const report = emptyReport();
    if (this.#unvisited.length === 0) this.#unvisited = [...this.#copied.values()].flatMap((run) => [...run.keys()]);
    const visited = new Set(this.#unvisited.splice(-SETTLED_PER_PASS));
    const journal = identityOf(join(this.volume, JOURNAL_FILE));
    for (const [run, folder] of journal ? this.#runs() : []) {
      const due = this.#due(run, folder, (session) => visited.has(session));
      const last = this.#last;
      const isSharedDue =
        last?.run === run && last.journal !== journal && performance.now() - last.at > SHARED_EVERY_MS;
      if (due.size === 0 && !isSharedDue && !this.#doubted.has(run)) continue;
      this.#last = { run, at: performance.now(), journal };
      await this.#harvest(run, due, report);
    }
    return report;
  }

  /** Harvests the rest and verifies each run whole, once the mirror has stopped changing. */
  async finish(): Promise<Report> {
    const report = emptyReport();
    for (const [run, folder] of this.#runs()) {
      // No open session waits for its turn any longer.
      for (const copied of this.#copied.get(run)?.values() ?? []) copied.at = -Infinity;
      const rest = (): Promise<void> =>
        this.#harvest(
          run,
          this.#due(run, folder, () => true),
          report,
        );
      await rest();
      if (this.#doubted.has(run)) await sleep(RETRY_MS).then(rest);
      try {
        const evidence = locate(join(this.stateDir, STATE.runs, run));
        const verification = await verifyAll([{ ...evidence, stateDir: this.stateDir }]);
        report.faults = report.faults.concat(faultsOf({ problems: [], verification }));
        report.verdicts.push(verification.verdict);
      } catch (error) {
        report.errors.push(`cannot verify ${run}: ${messageOf(error)}`);
      }
    }
    return report;
  }

  #runs(): [run: string, folder: string][] {
    const runs = subfolders(this.volume).map((folder): [string, string] => [idOf(basename(folder)), folder]);
    return runs.filter(([run]) => isRunId(run));
  }

  /** A session that has gone from the lab is due too, and has no state: its harvest says whether it was pruned. */
  #due(run: string, folder: string, isVisited: (session: string) => boolean): Due {
    const [present, copied] = [new Set(subfolders(folder)), this.#copied.get(run)];
    const due: Due = new Map();
    for (const session of copied?.keys() ?? []) if (!present.has(session)) due.set(session, undefined);
    for (const session of present) {
      const state = stateIfDue(session, copied?.get(session), isVisited(session));
      if (state) due.set(session, state);
    }
    return due;
  }

  /** The first harvest of a run is whole, so that it misses any session that only the journal knows. */
  async #harvest(run: string, due: Due, report: Report): Promise<void> {
    const isWhole = !this.#copied.has(run) || due.size > MAX_SINGLE_SESSIONS;
    const sessions = isWhole ? undefined : [...due.keys()].map((each) => idOf(basename(each)));
    try {
      const result = await harvest(mirrorOrigin(this.volume), { run, sessions }, this.stateDir, this.#cache);
      const faults = faultsOf(result);
      report.pinned.push(...result.pinned);
      if (!this.#doubted.delete(run) && faults.length > 0) return void this.#doubted.add(run);
      report.faults = report.faults.concat(faults);
      this.#note(run, due, result);
    } catch (error) {
      report.errors.push(`cannot harvest ${run}: ${messageOf(error)}`);
    }
  }

  #note(run: string, due: Due, { verification, failed }: Harvest): void {
    const folders = new Map(verification.sessions.map(({ label, folder }) => [label, folder]));
    const copied = this.#copied.get(run) ?? new Map<string, Copied>();
    this.#copied.set(run, copied);
    for (const [session, state] of due) {
      copied.delete(session);
      if (!state) continue;
      const folder = folders.get(`${run}/${idOf(basename(session))}`);
      // An older state may have been put there since it was verified.
      const isCut = folder && state.isSealed && !failed && sessionBytes(folder) < sessionBytes(session);
      const theirs = folder && !isCut ? stateOf(filesIn(folder)) : undefined;
      // So many at once are the run's past, which MCP-red is no longer copying.
      copied.set(session, { ...state, folder, theirs, ...(due.size > MAX_SINGLE_SESSIONS && { at: -Infinity }) });
    }
  }
}
