import { mkdirSync, truncateSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CaptureError } from '../../base/errors.js';
import { isFile } from '../files.js';
import { PartCache, placeOf } from '../journal-files.js';
import type { Focus } from '../journal-parts.js';
import { FOLDER_MODE, JOURNAL_FILE, LAB_FOLDERS, OLDER_JOURNAL, PUBLIC_KEY_FILE, SEGMENT_FOLDERS } from '../layout.js';
import { locate, type Evidence } from '../locate.js';
import { applySalvage } from '../salvage.js';
import { TwinNames } from '../twins.js';
import { soundHistory, type History } from '../verify/history.js';
import { PowerCut } from '../verify/power-cut.js';
import { nothingKept, type Kept } from './held.js';
import { focusOfHarvest, isOfItsTime } from './journal.js';
import { entriesIn, entryOf, runsIn, type Listing } from './listing.js';
import { omissionsIn, type Omission } from './omissions.js';
import { changedIn, isEvidence, notFound, type Selection } from './selection.js';
import type { Origin } from './origin.js';
import type { Target } from './unpack.js';

const RETRIES = 2;
const RETRY_DELAY_MS = 100;
/** Beyond this many sessions, one more copy of their run is cheaper than a call for each. */
const MAX_SINGLE_RETRIES = 8;

const { journal, audit, pacct, packets, archive, unrecorded } = LAB_FOLDERS;

/** What was downloaded, and what did not have to be. */
export interface Downloaded {
  evidence: Evidence;
  runs: string[];
  keys: string[];
  kept: Kept;
  /** Finds the kept parts of the journal too. */
  cache: PartCache;
  /** The entries of the listing whose copies are not whole. */
  faulty: Set<string>;
}

/** Copies the selected evidence from its origin into a private folder that is laid out like the volume. */
export class Download {
  readonly volume: string;
  readonly problems = new Set<string>();
  readonly #faulty = new Set<string>();
  readonly #names = new TwinNames();
  readonly #cache: PartCache;
  #listing: Listing | undefined;
  #kept = nothingKept();

  constructor(
    private readonly origin: Origin,
    private readonly folder: string,
    cache = new PartCache(),
  ) {
    this.volume = join(folder, 'volume');
    this.#cache = cache.finding((path) => this.#kept.files.get(relative(this.volume, path)) ?? path);
    // The volume's own folders take their names first, since a run may be named `_Journal`.
    for (const name of Object.values(LAB_FOLDERS)) this.#names.of(name);
  }

  /** The journal is copied first, so that all that it names is there to be copied. Gives the name of its chain. */
  async begin(): Promise<string | undefined> {
    // Without this, `--all` would copy the whole of any folder that it was pointed at.
    if (!(await this.#copyJournal()) && !(await this.copy(audit))) throw this.notFound({});
    return placeOf(join(this.volume, JOURNAL_FILE))?.chain;
  }

  /** With a listing, it fetches only the segments that it needs, and nothing that is kept. */
  async fill(selection: Selection, listing?: Listing, kept = nothingKept()): Promise<Downloaded> {
    [this.#listing, this.#kept] = [listing, kept];
    const { run, sessions } = selection;
    if (listing && kept.sessions.size > 0) await this.#pick(changedIn(listing, kept));
    else await this.#copySelected(selection);
    const focus = run === undefined ? undefined : focusOfHarvest(locate(this.volume), selection, kept);
    const history = await this.#copyOlderJournal(focus);
    if (listing && (run !== undefined || kept.sessions.size > 0)) {
      const segments = entriesIn(listing, (folder) => folder === packets || folder === archive);
      await this.#pick(segments.filter((path) => !kept.files.has(path) && isOfItsTime(basename(path), history)));
    }

    for (let round = 0; ; round++) {
      const downloaded = locate(this.volume);
      const omissions = [...omissionsIn(downloaded, history, selection, kept)];
      if (omissions.length === 0 || round === RETRIES) {
        const hasChanged = await this.#reportOmissions(downloaded, history, omissions);
        const evidence = hasChanged ? locate(this.volume) : downloaded;
        const runs = listing ? runsIn(listing) : evidence.runs.map(({ run }) => run);
        return { evidence, runs, keys: [...history.keys], kept, cache: this.#cache, faulty: this.#faulty };
      }
      await sleep(RETRY_DELAY_MS);
      const subfolders = [...new Set(omissions.flatMap((each) => each.subfolders))];
      const runs = new Set(subfolders.map((each) => each.split('/')[0]!));
      for (const again of subfolders.length > MAX_SINGLE_RETRIES && !sessions ? runs : subfolders)
        await this.copy(again);
    }
  }

  async #copySelected(selection: Selection): Promise<void> {
    const { run, session, sessions } = selection;
    const subfolder = session ? `${run}/${session}` : (run ?? '.');
    if (sessions) mkdirSync(join(this.volume, this.#names.of(subfolder)), { mode: FOLDER_MODE });
    else if (!(await this.copy(subfolder))) throw this.notFound(selection);
    for (const each of sessions ?? []) await this.copy(`${run}/${each}`);
    const shared = [...(this.#listing || session ? [audit, pacct] : SEGMENT_FOLDERS), ...(session ? [] : [unrecorded])];
    for (const folder of run ? shared : []) await this.copy(folder);
  }

  /** Copies these paths in one call, or else the volume's folders that hold them. */
  async #pick(paths: string[]): Promise<void> {
    if (paths.length === 0 || (await this.origin.picking!.copy(paths, this.#target('.', this.volume)))) return;
    for (const folder of new Set(paths.map((path) => path.split('/')[0]!))) await this.copy(folder);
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
      const { history, ends } = soundHistory([this.volume], focus, this.#cache);
      const faults = ends[0]?.faults.map(({ file }) => file) ?? [];
      const wanted = [...faults, ...(ends[0]?.plan.older.map(({ file }) => file) ?? [])];
      const absent = [...new Set(wanted)].filter(
        (file) => !this.#kept.files.has(file) && !isFile(join(this.volume, file)),
      );
      const untried = absent.filter((file) => (asked.get(file) ?? 0) <= RETRIES);
      if (untried.length === 0) {
        for (const file of absent) this.#omitted(file);
        return history;
      }
      for (const file of untried) asked.set(file, (asked.get(file) ?? 0) + 1);
      const wantsAll = !focus && asked.size === untried.length;
      if (this.#listing) await this.#pick(untried);
      else for (const folder of wantsAll ? [OLDER_JOURNAL] : untried.map(dirname)) await this.copy(folder);
    }
  }

  /** A second copy goes over the first, so it can only add to it. */
  copy(subfolder: string, volume = this.volume): Promise<boolean> {
    const wants = (path: string): boolean => subfolder !== '.' || isEvidence(path.split('/')[0]!);
    return this.origin.copy(subfolder, { ...this.#target(subfolder, volume), wants });
  }

  #target(subfolder: string, volume: string): Target {
    const pathOf = (path: string): string => join(volume, this.#names.of(join(subfolder, path)));
    const refuse = (path: string): void => {
      this.#faulty.add(entryOf(join(subfolder, path)));
      this.problems.add(
        `${subfolder === '.' ? '' : `${subfolder}/`}${path} in ${this.origin.name} is not a regular file, and was not copied`,
      );
    };
    return { folder: pathOf('.'), pathOf, wants: () => true, refuse };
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
    for (const file of this.#kept.files.keys()) segments.delete(basename(file));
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
    this.#faulty.add(entryOf(path));
    this.problems.add(`${path} is missing or cut short in the copy from ${this.origin.name}`);
  }

  notFound(selection: Selection): CaptureError {
    return notFound(this.origin.name, selection, soundHistory([this.volume], undefined, this.#cache).history);
  }
}
