import { basename } from 'node:path';
import { sizeOf } from '../files.js';
import { isRunId, LAB_FOLDERS } from '../layout.js';
import { inOrderOfOpening, unownedFiles, type Evidence } from '../locate.js';
import { runAt, subfolders } from '../runs.js';
import { idOf } from '../twins.js';
import type { History } from '../verify/history.js';
import { GrowingJournal } from './journal.js';
import { GrowingRun } from './run.js';

/** A volume, or a copy of one, that is being written. An update costs what has changed and what is open. */
export class GrowingVolume {
  /** By id. The unrecorded logins are among them. */
  readonly runs = new Map<string, GrowingRun>();
  readonly journal: GrowingJournal;
  /** Changes when a file that no session owns does. */
  unownedBytes = 0;
  private readonly listed = new Set<string>();
  private unowned: Evidence['unowned'];
  private unownedVersion = 0;
  private readonly made = new Map<string | undefined, { versions: string; evidence: Evidence }>();

  /** `mcpSideOf` is asked at each update until it gives a run's folder. */
  constructor(
    readonly path: string,
    private readonly mcpSideOf?: (run: string) => string | undefined,
  ) {
    this.journal = new GrowingJournal(path);
  }

  update(): void {
    const earlier = this.journal.history;
    const lines = this.journal.update();
    if (this.journal.history !== earlier) this.expectUnseen(earlier);
    for (const folder of subfolders(this.path, this.listed)) {
      if (basename(folder) !== LAB_FOLDERS.unrecorded && !isRunId(idOf(basename(folder)))) continue;
      const run = runAt(folder, false);
      this.runs.set(run.run, new GrowingRun(run));
    }
    for (const line of lines)
      if (line.type === 'open' && line.attempt > 1) this.runs.get(line.run)?.expect(line.id, line.session);
    for (const run of this.runs.values()) {
      this.findMcpSide(run);
      run.update();
    }
    const unowned = unownedFiles({ path: this.path, layout: 'volume', runs: [], sessions: [], labs: [this.path] });
    const files = Object.values(unowned).flat();
    this.unownedBytes = files.reduce((sum, file) => sum + sizeOf(file), 0);
    if (String(files) === String(Object.values(this.unowned ?? {}).flat()) && this.unowned) return;
    this.unowned = unowned;
    this.unownedVersion++;
  }

  /** Nothing more will be written. */
  finish(): void {
    this.update();
    for (const run of this.runs.values()) run.finish();
    this.unowned = undefined;
  }

  /** Of one run, or else of the whole volume. It is the same object until something that bears on it has changed. */
  evidenceOf(id?: string): Evidence {
    const [all, own] = [[...this.runs.values()], id === undefined ? undefined : this.runs.get(id)!];
    const held = own ? [...new Set([own, this.runs.get(LAB_FOLDERS.unrecorded) ?? own])] : all;
    // Any other session is a neighbour of one that is open.
    const bearing = own?.hasUnsealed ? all : held;
    const versions = String([this.journal.version, this.unownedVersion, ...bearing.map(({ version }) => version)]);
    const known = this.made.get(id);
    if (known?.versions === versions) return known.evidence;
    const evidence: Evidence = {
      path: own?.run.folder ?? this.path,
      layout: own ? 'run' : 'volume',
      sessions: inOrderOfOpening(held.flatMap(({ sessions }) => sessions)),
      runs: (own ? [own] : all.filter(({ run }) => run.run !== LAB_FOLDERS.unrecorded)).map(({ run }) => run),
      labs: [this.path],
      unowned: this.unowned,
    };
    this.made.set(id, { versions, evidence });
    return evidence;
  }

  /** A new part of the journal may follow lines that `update` never gave. */
  private expectUnseen(earlier: History): void {
    for (const [id, { run, session, attempt, pruned }] of this.journal.history.sessions)
      if (attempt > 1 && !pruned && !earlier.sessions.has(id)) this.runs.get(run)?.expect(id, session);
  }

  private findMcpSide(growing: GrowingRun): void {
    const { run, sessions } = growing;
    if (run.mcpSide || run.run === LAB_FOLDERS.unrecorded || !(run.mcpSide = this.mcpSideOf?.(run.run))) return;
    for (const session of sessions) session.mcpSide = run.mcpSide;
    growing.version++;
  }
}
