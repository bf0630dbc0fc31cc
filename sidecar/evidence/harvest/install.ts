import { existsSync, renameSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { groupBy } from '../../base/groups.js';
import { isFile, isFileManagerEntry, listFolder } from '../files.js';
import { placeOf } from '../journal-files.js';
import { FILES, JOURNAL_FILE, LAB_FOLDERS, sessionFolder, type SessionName } from '../layout.js';
import type { Session } from '../locate.js';
import { displacedName, STATE } from '../runs.js';
import { GLOBAL_COPIES, isOwnEntry, readSession, sessionEntries } from '../session.js';
import { keyId, sha256 } from '../signature.js';
import { fold, twinName } from '../twins.js';
import { soundHistory } from '../verify/history.js';
import type { Destination } from './destination.js';
import type { Downloaded } from './download.js';
import type { Installed } from './held.js';
import { compareCurrentParts, focusOfHarvest, isOfItsTime, journalFiles } from './journal.js';
import { entryOf } from './listing.js';

const namesIn = (folder: string): string[] =>
  listFolder(folder).flatMap((entry) => (entry.isFile() && !isFileManagerEntry(entry) ? entry.name : []));

/** Moves downloaded evidence into a state folder. It adds to what is there, and never takes from it. */
export class Installer {
  /** Files that were left as they are, although the lab's differ. */
  readonly conflicts = new Set<string>();

  /** How often that was found, of any file. */
  #conflictCount = 0;
  #installed: Installed = new Map();
  readonly #volume: string;

  constructor(
    private readonly downloaded: Downloaded,
    private readonly destination: Destination,
  ) {
    this.#volume = downloaded.evidence.path;
  }

  /** Returns the folders of the run and of the sessions that were downloaded. */
  run(run: string): { folder: string; sessions: string[]; installed: Installed } {
    const { root } = this.destination;
    const installed = (this.#installed = new Map());
    const folder = this.destination.folder(join(root, this.destination.nameFor(root, run)));
    const lab = this.#lab(join(folder, STATE.labs), run);
    const home = this.destination.folder(join(folder, STATE.sessions));
    return { folder, sessions: this.#sessions(this.#downloadedOf(run), home, lab), installed };
  }

  #downloadedOf(run: string): Session[] {
    return this.downloaded.evidence.sessions.filter(({ place }) => place!.run === run);
  }

  /** Does the work, and notes whether each of its copies now has all of `from`. */
  #noting(from: string, work: () => string[]): string[] {
    const before = this.#conflictCount;
    const copies = [...new Set(work())];
    const isWhole = copies.length === 1 && this.#conflictCount === before && !this.downloaded.faulty.has(entryOf(from));
    for (const copy of copies) this.#installed.set(copy, isWhole ? from : undefined);
    return copies;
  }

  #conflict(file: string): void {
    this.conflicts.add(relative(this.destination.root, file));
    this.#conflictCount++;
  }

  /** A volume that was wiped, or whose journal forked, keeps its key but starts another chain. */
  #labFolder(labs: string): string {
    const chainOf = (lab: string): string | undefined => placeOf(join(lab, JOURNAL_FILE))?.chain;
    const ours = chainOf(this.#volume) ?? sha256('');
    // There is no key if the journal is missing or damaged.
    const key = this.downloaded.keys.at(-1);
    const usual = this.destination.folder(join(labs, key ? keyId(key) : 'unknown'));
    return (chainOf(usual) ?? ours) === ours ? usual : `${usual}.${ours.slice(0, 8)}`;
  }

  #lab(labs: string, run: string): string {
    const { evidence, kept, cache } = this.downloaded;
    const [volume, lab] = [this.#volume, this.#labFolder(labs)];
    const { unrecorded, journal, audit, pacct, archive, packets } = LAB_FOLDERS;
    const { history, ends } = soundHistory([volume], focusOfHarvest(evidence, { run }, kept), cache);
    const filesIn = (folder: string): string[] => {
      this.destination.folder(join(lab, folder));
      const held = [...kept.files.keys()].filter((file) => dirname(file) === folder);
      return [...namesIn(join(volume, folder)).map((name) => `${folder}/${name}`), ...held];
    };
    const files = [
      ...[audit, pacct].flatMap(filesIn),
      ...[archive, packets].flatMap(filesIn).filter((file) => isOfItsTime(basename(file), history)),
      ...journalFiles(ends[0]?.plan ?? { older: [] }),
      ...filesIn(journal).filter((file) => file !== JOURNAL_FILE),
    ];
    for (const file of files) {
      // What another run holds is linked from there.
      const [from, to] = [kept.files.get(file) ?? join(volume, file), join(lab, file)];
      if (kept.copies.has(to) || !isFile(from)) continue;
      this.#noting(file, () => {
        this.#extend(from, to);
        return [to];
      });
    }
    const home = join(lab, unrecorded);
    const ofOtherRuns = [...kept.sessions].flatMap(([path, attempts]) =>
      dirname(path) === unrecorded && !kept.copies.has(join(lab, path)) ? attempts : [],
    );
    this.#sessions([...this.#downloadedOf(unrecorded), ...ofOtherRuns], home);
    return lab;
  }

  #extend(from: string, to: string): void {
    const relation = this.destination.relation(from, to);
    const step =
      relation === 'different' && to.endsWith(JOURNAL_FILE) ? compareCurrentParts(this.#volume, to) : relation;
    if (step === 'new' || step === 'longer' || step === 'replace') this.destination.put(from, to);
    else if (step === 'different' || step === 'conflict') this.#conflict(to);
  }

  /**
   * Whether a folder holds another recording. If it is too damaged to give its id, it does unless all of its files
   * agree with ours.
   */
  #isTaken(folder: string, session: Session): boolean {
    const entries = sessionEntries(this.destination.folder(folder));
    const id = entries.length > 0 ? readSession(folder).opening?.id : undefined;
    if (id) return id !== session.opening?.id;
    return entries.some(([file]) => {
      const ours = join(session.folder, file);
      return !isFile(ours) || this.destination.relation(ours, join(folder, file)) === 'different';
    });
  }

  /** On a disk that ignores case, MCP-red may have copied a twin over the session's own folder. */
  #nameIn(home: string, { run, session }: SessionName): string {
    const name = this.destination.nameFor(home, session);
    const held = name === session ? readSession(join(home, name)).opening : undefined;
    const isTwin = held && fold(held.run) === fold(run) && fold(held.session) === fold(session);
    return isTwin && (held.run !== run || held.session !== session) ? twinName(session) : name;
  }

  #sessions(sessions: Session[], home: string, lab?: string): string[] {
    return [...groupBy(sessions, ({ place }) => `${place!.run}/${place!.session}`)].flatMap(([from, attempts]) =>
      this.#noting(from, () => attempts.map((attempt) => this.#session(attempt, home, lab))),
    );
  }

  #session(session: Session, home: string, lab?: string): string {
    const place = session.place!;
    const usual = this.#nameIn(home, place);
    const folderOf = (name: string): string => join(home, sessionFolder({ ...place, run: '.', session: name }));
    // Unrecorded logins are installed in every run, and later attempts lie inside the first, so those folders cannot be
    // moved out of the download.
    const isMovable = lab !== undefined && place.attempt === 1 && listFolder(session.folder).every(isOwnEntry);
    const isMoved = isMovable && this.destination.adopt(session.folder, folderOf(usual));
    const isDisplaced = !isMoved && session.opening && this.#isTaken(folderOf(usual), session);
    const name = isDisplaced ? displacedName(session.opening!) : usual;
    const wasSealed = !isMoved && isFile(join(folderOf(name), FILES.manifest));
    if (!isMoved) this.#files(session, folderOf(name), wasSealed);
    for (const [from, to] of lab ? Object.entries(GLOBAL_COPIES) : []) {
      const copy = join(home, name, to);
      if (wasSealed && existsSync(copy)) continue;
      this.destination.folder(copy);
      for (const file of namesIn(join(this.#volume, from))) this.#extend(join(lab!, from, file), join(copy, file));
    }
    return join(home, name);
  }

  #files(session: Session, folder: string, wasSealed: boolean): void {
    const { manifest, pendingManifest } = FILES;
    const paths = (file: string): [string, string] => [join(session.folder, file), join(folder, file)];
    const isSealed = isFile(join(session.folder, manifest));
    if (wasSealed && isSealed && this.destination.relation(...paths(manifest)) === 'different') {
      // After a power cut, the lab seals again what it has left. The earlier copy has more.
      const isRemnant =
        session.end?.reason === 'interrupted' && readSession(folder).opening?.id === session.opening?.id;
      if (!isRemnant) this.#conflict(join(folder, manifest));
      return;
    }
    const files = sessionEntries(session.folder).map(([file]) => file);
    if (wasSealed || !session.seal) {
      for (const file of files) if (!wasSealed || file !== pendingManifest) this.#extend(...paths(file));
      return;
    }
    // A sealed session's files replace those of an earlier, open copy. As on the volume, the manifest appears last.
    this.destination.put(join(session.folder, manifest), join(folder, pendingManifest));
    for (const file of files) if (file !== manifest && file !== pendingManifest) this.destination.put(...paths(file));
    renameSync(join(folder, pendingManifest), join(folder, manifest));
  }
}
