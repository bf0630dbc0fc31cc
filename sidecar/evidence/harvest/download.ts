import { mkdirSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CaptureError } from '../../base/errors.js';
import { isFile } from '../files.js';
import { PartCache } from '../journal-files.js';
import type { Focus } from '../journal-parts.js';
import {
  FOLDER_MODE,
  isId,
  JOURNAL_FILE,
  LAB_FOLDERS,
  OLDER_JOURNAL,
  PUBLIC_KEY_FILE,
  SEGMENT_FOLDERS,
} from '../layout.js';
import { locate, type Evidence } from '../locate.js';
import { applySalvage } from '../salvage.js';
import { TwinNames } from '../twins.js';
import { soundHistory, type History } from '../verify/history.js';
import { PowerCut } from '../verify/power-cut.js';
import { focusOfHarvest } from './journal.js';
import { omissionsIn, type Omission, type Selection } from './omissions.js';
import type { Origin } from './origin.js';

const RETRIES = 2;
const RETRY_DELAY_MS = 100;
/** Beyond this many sessions, one more copy of their run is cheaper than a call for each. */
const MAX_SINGLE_RETRIES = 8;
const MAX_LISTED = 10;

const { journal, audit, pacct, unrecorded } = LAB_FOLDERS;

/** At the top of a volume: not the journal, which has been copied, nor the sidecar's hidden working files. */
const isEvidence = (name: string): boolean => isId(name) && name !== journal;

export type { Selection };

/** Copies the selected evidence from its origin into a private folder that is laid out like the volume. */
export class Download {
  readonly volume: string;
  readonly problems = new Set<string>();
  readonly #names = new TwinNames();

  constructor(
    private readonly origin: Origin,
    private readonly folder: string,
    private readonly cache = new PartCache(),
  ) {
    this.volume = join(folder, 'volume');
    // The volume's own folders take their names first, since a run may be named `_Journal`.
    for (const name of Object.values(LAB_FOLDERS)) this.#names.of(name);
  }

  /** The journal is copied first, so that all that it names is there to be copied. */
  async fill(selection: Selection): Promise<{ downloaded: Evidence; keys: string[] }> {
    // Without this, `--all` would copy the whole of any folder that it was pointed at.
    if (!(await this.#copyJournal()) && !(await this.copy(audit))) throw this.notFound({});
    const { run, session, sessions } = selection;
    const subfolder = session ? `${run}/${session}` : (run ?? '.');
    if (sessions) mkdirSync(join(this.volume, this.#names.of(subfolder)), { mode: FOLDER_MODE });
    else if (!(await this.copy(subfolder))) throw this.notFound(selection);
    for (const each of sessions ?? []) await this.copy(`${run}/${each}`);
    for (const shared of run ? (session ? [audit, pacct] : [...SEGMENT_FOLDERS, unrecorded]) : [])
      await this.copy(shared);
    const focus = run === undefined ? undefined : focusOfHarvest(locate(this.volume), selection);
    const history = await this.#copyOlderJournal(focus);

    for (let round = 0; ; round++) {
      const downloaded = locate(this.volume);
      const omissions = [...omissionsIn(downloaded, history, selection)];
      if (omissions.length === 0 || round === RETRIES) {
        const hasChanged = await this.#reportOmissions(downloaded, history, omissions);
        return { downloaded: hasChanged ? locate(this.volume) : downloaded, keys: [...history.keys] };
      }
      await sleep(RETRY_DELAY_MS);
      const subfolders = [...new Set(omissions.flatMap((each) => each.subfolders))];
      const runs = new Set(subfolders.map((each) => each.split('/')[0]!));
      for (const again of subfolders.length > MAX_SINGLE_RETRIES && !sessions ? runs : subfolders)
        await this.copy(again);
    }
  }

  async #copyJournal(): Promise<boolean> {
    const missing = (): string[] => [JOURNAL_FILE, PUBLIC_KEY_FILE].filter((file) => !isFile(join(this.volume, file)));
    for (let round = 0; round <= RETRIES && missing().length > 0; round++) await this.copy(journal);
    mkdirSync(join(this.volume, journal), { recursive: true, mode: FOLDER_MODE });
    for (const file of missing()) this.#omitted(file);
    return !missing().includes(JOURNAL_FILE);
  }

  /** Each part that arrives may show that another is needed. With no `focus`, all are. */
  async #copyOlderJournal(focus: Focus | undefined): Promise<History> {
    const asked = new Map<string, number>();
    for (;;) {
      const { history, ends } = soundHistory([this.volume], focus, this.cache);
      const faults = ends[0]?.faults.map(({ file }) => file) ?? [];
      const wanted = [...faults, ...(ends[0]?.plan.older.map(({ file }) => file) ?? [])];
      const absent = [...new Set(wanted)].filter((file) => !isFile(join(this.volume, file)));
      const untried = absent.filter((file) => (asked.get(file) ?? 0) <= RETRIES);
      if (untried.length === 0) {
        for (const file of absent) this.#omitted(file);
        return history;
      }
      for (const file of untried) asked.set(file, (asked.get(file) ?? 0) + 1);
      const wantsAll = !focus && asked.size === untried.length;
      for (const folder of wantsAll ? [OLDER_JOURNAL] : untried.map(dirname)) await this.copy(folder);
    }
  }

  /** A second copy goes over the first, so it can only add to it. */
  copy(subfolder: string, volume = this.volume): Promise<boolean> {
    const pathOf = (path: string): string => join(volume, this.#names.of(join(subfolder, path)));
    return this.origin.copy(subfolder, {
      folder: pathOf('.'),
      pathOf,
      wants: (path) => subfolder !== '.' || isEvidence(path.split('/')[0]!),
      refuse: (path) =>
        this.problems.add(
          `${join(subfolder)}/${path} in ${this.origin.name} is not a regular file, and was not copied`,
        ),
    });
  }

  /**
   * Reports what the copy lacks. What the lab has since pruned or rotated away is no fault of the copy, and nor is what
   * a power cut took: such a session is kept as an open one, with the bytes that are left. Returns whether there was
   * one.
   */
  async #reportOmissions(downloaded: Evidence, history: History, omissions: Omission[]): Promise<boolean> {
    const cut = new PowerCut(history);
    const salvages = downloaded.sessions
      .map((session) => ({ session, salvage: cut.ofSession(session) }))
      .filter(({ salvage }) => salvage);
    const segments = cut.ofSegments(downloaded);
    if (omissions.length + salvages.length + segments.size === 0) return false;

    const folder = join(this.folder, 'later');
    await this.copy(journal, folder);
    const later = soundHistory([folder], { intervals: [] }).history;
    // A lab that is running has synced by now. If its journal says so, the copy is at fault and not a power cut.
    const isStillAtRisk = (id = ''): boolean => !history.sessions.has(id) || later.unsettled.sessions.has(id);
    const excused = new Set<string>();
    for (const { session, salvage } of salvages.filter(({ session }) => isStillAtRisk(session.opening?.id))) {
      applySalvage(session.folder, salvage!);
      // A session's files are made before any checkpoint names them, so an open one that lacks a file was copied badly.
      if (!session.opening || session.end || history.sessions.get(session.opening.id)?.seal) excused.add(session.label);
    }
    for (const { path, length } of segments.values()) if (isFile(path)) truncateSync(path, length);
    for (const { path, label, owner = '' } of omissions) {
      const isGone = label === undefined && cut.mayHaveLost(owner) && isStillAtRisk(owner);
      const wasCut = excused.has(label!) || isGone || segments.has(owner);
      if (!wasCut && !later.sessions.get(owner)?.pruned && !later.segments.get(owner)?.dropped) this.#omitted(path);
    }
    return salvages.length > 0;
  }

  #omitted(path: string): void {
    this.problems.add(`${path} is missing or cut short in the copy from ${this.origin.name}`);
  }

  notFound({ run, session }: Selection): CaptureError {
    const kept = [...soundHistory([this.volume], undefined, this.cache).history.sessions.values()].filter(
      (each) => !each.pruned && each.run !== unrecorded,
    );
    const names = [...new Set(kept.flatMap((each) => (!session ? each.run : each.run === run ? each.session : [])))];
    const subject = session ? `session ${run}/${session}` : run ? `run ${run}` : 'evidence volume';
    const known = names.length > 0 ? `; its newest are ${names.slice(-MAX_LISTED).join(', ')}` : '';
    return new CaptureError('NOT_IN_SOURCE', `${this.origin.name} has no ${subject}${known}`);
  }
}
