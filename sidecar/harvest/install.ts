import { existsSync, renameSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Cursor } from '../evidence/cursor.js';
import { isFile, listFolder } from '../evidence/files.js';
import { FILES, JOURNAL_FILE, LAB_FOLDERS, sessionFolder, type SessionName } from '../evidence/layout.js';
import type { Evidence, Session } from '../evidence/locate.js';
import { displacedName, STATE } from '../evidence/runs.js';
import { GLOBAL_COPIES, isOwnEntry, readSession, sessionEntries } from '../evidence/session.js';
import { keyId, sha256 } from '../evidence/signature.js';
import { fold, twinName } from '../evidence/twins.js';
import type { Destination } from './destination.js';

/** A boot cuts off a torn last line, and discloses it in the lines that follow. */
function mendsTornLine(from: string, to: string): boolean {
  const [next, old] = [new Cursor(from), new Cursor(to)];
  for (let line; (line = old.line()) !== undefined;) if (line !== next.line()) return false;
  return true;
}

/** Moves staged evidence into a state folder. What is there is only ever completed. */
export class Installer {
  /** Files that were left as they are, although the lab's differ. */
  readonly conflicts = new Set<string>();

  constructor(
    private readonly staged: Evidence,
    private readonly destination: Destination,
    /** The lab's current key, unless its journal is missing or damaged. */
    private readonly key: string | undefined,
  ) {}

  /** Returns the folders of the run and of its sessions. */
  run(run: string, sessions: Session[]): { folder: string; sessions: string[] } {
    const { root } = this.destination;
    const folder = this.destination.folder(join(root, this.destination.nameFor(root, run)));
    const lab = this.#lab(join(folder, STATE.labs));
    const home = this.destination.folder(join(folder, STATE.sessions));
    return { folder, sessions: [...new Set(sessions.map((session) => this.#session(session, home, lab)))] };
  }

  /** A volume that was wiped, or whose journal forked, keeps its key but starts another chain. */
  #labFolder(labs: string): string {
    const firstLine = (lab: string): string | undefined => new Cursor(join(lab, JOURNAL_FILE)).line();
    const ours = firstLine(this.staged.path) ?? '';
    const usual = this.destination.folder(join(labs, this.key ? keyId(this.key) : 'unknown'));
    return (firstLine(usual) ?? ours) === ours ? usual : `${usual}.${sha256(ours).slice(0, 8)}`;
  }

  #lab(labs: string): string {
    const lab = this.#labFolder(labs);
    const { unrecorded, ...plain } = LAB_FOLDERS;
    for (const name of Object.values(plain)) this.#extendAll(join(this.staged.path, name), join(lab, name));
    for (const session of this.staged.sessions.filter(({ place }) => place!.run === unrecorded)) {
      this.#session(session, join(lab, unrecorded));
    }
    return lab;
  }

  /** `from` names the files, and `contents` holds the copies to link to. */
  #extendAll(from: string, to: string, contents = from): void {
    this.destination.folder(to);
    for (const entry of listFolder(from))
      if (entry.isFile()) this.#extend(join(contents, entry.name), join(to, entry.name));
  }

  #extend(from: string, to: string): void {
    const relation = this.destination.relation(from, to);
    const isGrowth = relation === 'new' || relation === 'longer';
    if (isGrowth || (relation === 'different' && to.endsWith(JOURNAL_FILE) && mendsTornLine(from, to))) {
      this.destination.put(from, to);
    } else if (relation === 'different') this.conflicts.add(relative(this.destination.root, to));
  }

  /** Whether a folder holds another recording. One too damaged to say is another unless its files all agree. */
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

  #session(session: Session, home: string, lab?: string): string {
    const place = session.place!;
    const usual = this.#nameIn(home, place);
    const folderOf = (name: string): string => join(home, sessionFolder({ ...place, run: '.', session: name }));
    // Every run gets the unrecorded sessions, and later attempts lie inside the first, so those stay in the stage.
    const isMovable = lab !== undefined && place.attempt === 1 && listFolder(session.folder).every(isOwnEntry);
    const isMoved = isMovable && this.destination.adopt(session.folder, folderOf(usual));
    const isDisplaced = !isMoved && session.opening && this.#isTaken(folderOf(usual), session);
    const name = isDisplaced ? displacedName(session.opening!) : usual;
    const wasSealed = !isMoved && isFile(join(folderOf(name), FILES.manifest));
    if (!isMoved) this.#files(session, folderOf(name), wasSealed);
    for (const [from, to] of lab ? Object.entries(GLOBAL_COPIES) : []) {
      const copy = join(home, name, to);
      if (!wasSealed || !existsSync(copy)) this.#extendAll(join(this.staged.path, from), copy, join(lab!, from));
    }
    return join(home, name);
  }

  #files(session: Session, folder: string, wasSealed: boolean): void {
    const { manifest, pendingManifest } = FILES;
    const paths = (file: string): [string, string] => [join(session.folder, file), join(folder, file)];
    const isSealed = isFile(join(session.folder, manifest));
    if (wasSealed && isSealed && this.destination.relation(...paths(manifest)) === 'different') {
      this.conflicts.add(relative(this.destination.root, join(folder, manifest)));
      return;
    }
    const files = sessionEntries(session.folder).map(([file]) => file);
    if (wasSealed || !session.seal) {
      for (const file of files) if (!wasSealed || file !== pendingManifest) this.#extend(...paths(file));
      return;
    }
    // The seal has the last word on an open session's files. As on the volume, the manifest appears last.
    this.destination.put(join(session.folder, manifest), join(folder, pendingManifest));
    for (const file of files) if (file !== manifest && file !== pendingManifest) this.destination.put(...paths(file));
    renameSync(join(folder, pendingManifest), join(folder, manifest));
  }
}
