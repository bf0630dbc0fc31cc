// Runs beside the volume, and sends what has been added to it.
import { closeSync, existsSync, readSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../base/clock.js';
import { isFile, listFolder, openListed, readIfFile } from '../files.js';
import { FILES, isId, LAB_FOLDERS, OLDER_JOURNAL } from '../layout.js';
import { areSealed, listFiles, WatchedFolders, type Listed } from './folders.js';
import { lineOf, MAX_CHUNK_BYTES, SHARED_FOLDERS, tailOf, type Held, type Request } from './protocol.js';

/** The recorder writes several files at each tick, which then share a batch. */
const GATHER_MS = 5;
/** How often all that may grow is looked at, in case the kernel told nothing. */
const RESCAN_MS = 1000;
/** Of the sealed sessions and the archives, which are looked at in turn. */
const SETTLED_PER_RESCAN = 25;

const { journal, unrecorded, archive } = LAB_FOLDERS;
/** These vouch for the other files, in this order. */
const SIGNING: string[] = [FILES.pendingManifest, FILES.events, FILES.manifest];
const SESSION_NAMED = /"run":"([^"]+)","session":"([^"]+)"/g;
const LATER_ATTEMPT_NAMED = /"run":"([^"]+)","session":"([^"]+)","attempt":(?!1\b)/g;

type Sent = { size: number; tail: string; stamp?: string };
type Listing = Map<string, Listed>;

/** A session's folder, or one of the volume's own. */
function topOf(path: string): string {
  const [first, second] = path.split('/');
  return first === journal || SHARED_FOLDERS.includes(first!) ? first! : `${first}/${second}`;
}

/** Lets the kernel's notices of all earlier writes arrive. */
const hearNotices = (): Promise<void> => setImmediate().then(() => setImmediate());

export class Sender {
  readonly #folders: WatchedFolders;
  /** By top folder, and then by path. */
  readonly #sent = new Map<string, Map<string, Sent>>();
  readonly #sealed = new Set<string>();
  readonly #runs = new Set<string>();
  readonly #chunk = Buffer.allocUnsafe(MAX_CHUNK_BYTES);
  #unvisited: string[] = [];
  #rescannedAt = -Infinity;

  constructor(private readonly root: string) {
    this.#folders = new WatchedFolders(root);
    for (const top of SHARED_FOLDERS) this.#folders.due.add(top);
  }

  hold([path, size, tail]: Held): void {
    this.#sentOf(topOf(path)).set(path, { size, tail });
    this.#folders.due.add(topOf(path));
  }

  /**
   * What vouches for something is measured before it, and sent after it. So the mirror is always as a live volume could
   * be. Each piece must have been written out before the next is asked for.
   */
  async *batch({ runs, waitMs }: Request): AsyncGenerator<string | Buffer> {
    const { due } = this.#folders;
    for (const run of [unrecorded, ...runs.filter(isId)]) this.#addRun(run);
    if (due.size === 0 && waitMs > 0) await this.#wait(waitMs);
    if (waitMs === 0 || performance.now() - this.#rescannedAt >= RESCAN_MS) this.#rescan();

    const ofJournal = this.#readJournal();
    await hearNotices();
    due.delete(journal);
    const tops = [...SHARED_FOLDERS.filter((top) => due.delete(top)), ...due];
    due.clear();
    const before = new Map<string, Listing>();
    for (const top of tops) {
      const files = this.#list(top);
      // A run may have thousands of sealed sessions, whose listings are not kept.
      if (!areSealed(files)) before.set(top, files);
      else for (const pieces of [this.#data(files), this.#signatures(files), this.#settle(top, files)]) yield* pieces;
    }
    await hearNotices();

    const begun = [...due].filter((top) => top !== journal && !before.has(top) && this.#sent.has(top));
    for (const top of [...before.keys(), ...begun])
      yield* this.#data(due.has(top) ? this.#folders.list(top) : before.get(top)!);
    for (const files of before.values()) yield* this.#signatures(files);
    yield* ofJournal;
    for (const [top, files] of before) yield* this.#settle(top, files);
    yield lineOf({ now: clock.wallMs() });
  }

  #addRun(run: string): void {
    if (this.#runs.has(run)) return;
    this.#runs.add(run);
    this.#findSessions(run);
  }

  #findSessions(run: string): void {
    for (const entry of listFolder(join(this.root, run)))
      if (entry.isDirectory() && !this.#sent.has(`${run}/${entry.name}`)) this.#folders.due.add(`${run}/${entry.name}`);
  }

  async #wait(ms: number): Promise<void> {
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#folders.onDue = () => resolve(clearTimeout(timer));
    });
    await sleep(GATHER_MS);
  }

  #rescan(): void {
    this.#rescannedAt = performance.now();
    if (this.#unvisited.length === 0) {
      this.#unvisited = [archive, OLDER_JOURNAL, ...this.#sealed];
      for (const run of this.#runs) this.#findSessions(run);
    }
    const growing = this.#folders.watched.filter((top) => top !== archive && top !== OLDER_JOURNAL);
    for (const top of [...growing, ...this.#unvisited.splice(-SETTLED_PER_RESCAN)]) this.#folders.due.add(top);
  }

  /** The journal names each session that opens, also one inside a sealed session's folder, which is not watched. */
  #readJournal(): Buffer[] {
    const files = this.#folders.list(journal);
    const pieces: Buffer[] = [];
    for (const [path, file] of files) for (const piece of this.#file(path, file)) pieces.push(Buffer.from(piece));
    for (const line of this.#settle(journal, files)) pieces.push(Buffer.from(line));
    this.#findNamed(Buffer.concat(pieces), SESSION_NAMED);
    // A new part of the journal comes with an older one, and may follow lines that were never seen here.
    if (pieces.some((piece) => piece.includes('"type":"part"'))) {
      for (const top of SHARED_FOLDERS) this.#folders.due.add(top);
      for (const run of this.#runs) this.#findSessions(run);
      if (this.#sealed.size > 0) this.#findLaterAttempts();
    }
    return pieces;
  }

  /** Those in the older parts that have not been sent. Each lies in a folder that may have been sealed before. */
  #findLaterAttempts(): void {
    for (const path of listFiles(this.root, OLDER_JOURNAL).keys()) {
      const lines = !this.#sentOf(OLDER_JOURNAL).has(path) && readIfFile(join(this.root, path));
      if (lines) this.#findNamed(lines, LATER_ATTEMPT_NAMED);
    }
  }

  #findNamed(lines: Buffer, pattern: RegExp): void {
    for (const [, run, session] of lines.toString('latin1').matchAll(pattern))
      if (this.#runs.has(run!) && isId(session!)) this.#folders.due.add(`${run}/${session}`);
  }

  /** A session that is sealed is listed twice, since its files may have been measured before its manifest. */
  #list(top: string): Listing {
    const files = listFiles(this.root, top);
    if (!areSealed(files)) return this.#folders.list(top);
    return this.#sealed.has(top) && files.size === this.#sentOf(top).size ? files : listFiles(this.root, top);
  }

  *#data(files: Listing): Generator<string | Buffer> {
    for (const [path, file] of files) if (!SIGNING.includes(basename(path))) yield* this.#file(path, file);
  }

  *#signatures(files: Listing): Generator<string | Buffer> {
    for (const name of SIGNING)
      for (const [path, file] of files) if (basename(path) === name) yield* this.#file(path, file);
  }

  *#file(path: string, { size, stamp }: Listed): Generator<string | Buffer> {
    const top = topOf(path);
    const known = this.#sentOf(top).get(path);
    if (known?.stamp === stamp && known.size === size) return;
    const fd = openListed(join(this.root, path));
    if (fd === undefined) return void this.#folders.due.add(top);
    try {
      const wasTouched = known?.stamp !== undefined && this.#sealed.has(top);
      const goesOn = known && !wasTouched && known.size <= size && tailOf(fd, known.size) === known.tail;
      let from = goesOn ? known.size : 0;
      for (let isOwed = !goesOn; isOwed || from < size; isOwed = false) {
        const length = readSync(fd, this.#chunk, 0, Math.min(size - from, MAX_CHUNK_BYTES), from);
        if (length === 0 && !isOwed) break;
        yield lineOf({ path, from, length });
        yield this.#chunk.subarray(0, length);
        from += length;
      }
      this.#sentOf(top).set(path, { size: from, tail: tailOf(fd, from), stamp });
    } finally {
      closeSync(fd);
    }
  }

  /** Tells what has gone from a folder, and stops watching one that will not grow. */
  *#settle(top: string, files: Listing): Generator<string> {
    const sent = this.#sentOf(top);
    for (const path of sent.keys()) {
      if (files.has(path) || isFile(join(this.root, path))) continue;
      sent.delete(path);
      yield lineOf({ removed: path });
    }
    const isSealed = areSealed(files) && !this.#folders.due.has(top);
    if (isSealed) this.#sealed.add(top);
    else this.#sealed.delete(top);
    const isGone = top.includes('/') && !existsSync(join(this.root, top));
    if (isSealed || isGone) this.#folders.forget(top);
    if (isGone) this.#sent.delete(top);
  }

  #sentOf(top: string): Map<string, Sent> {
    if (!this.#sent.has(top)) this.#sent.set(top, new Map());
    return this.#sent.get(top)!;
  }
}
