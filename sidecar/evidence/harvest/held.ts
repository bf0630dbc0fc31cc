// What a state folder holds already, so that a repeated harvest neither copies nor reads it again.
import { dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { groupBy } from '../../base/groups.js';
import { isFile, listFolder } from '../files.js';
import { indexFile } from '../journal-files.js';
import { LAB_FOLDERS, OLDER_JOURNAL } from '../layout.js';
import { locate, unownedCopies, type Evidence, type Session } from '../locate.js';
import type { Confirmed } from '../verify/confirmed.js';
import type { HeldEntry, HeldFiles } from './held-file.js';
import { entryOf, type Listing } from './listing.js';
import { FILE_SHAPE, shapeOf, StampChecker, takeStamp, type Shape } from './stamps.js';

/** The origin is being listed meanwhile, and stops when its pipe is full. */
const CHECKS_PER_TURN = 32;

/** What need not be fetched: the lab's is as it was when it was copied, and so is the copy. */
export interface Kept {
  /** By their paths in the volume. */
  sessions: Map<string, Session[]>;
  files: Map<string, string>;
  /** The copies' own paths. */
  copies: Set<string>;
}

export const nothingKept = (): Kept => ({ sessions: new Map(), files: new Map(), copies: new Set() });

/** For each session folder and lab's file that a harvest went over: the path in the volume that it is a whole copy of. */
export type Installed = Map<string, string | undefined>;

const { journal, audit, pacct } = LAB_FOLDERS;
/** These are small, and change all the time. */
const isAlwaysFetched = (path: string): boolean =>
  [journal, audit, pacct].some((folder) => path.startsWith(`${folder}/`)) ||
  (path.startsWith(OLDER_JOURNAL) && path === indexFile(path.split('/')[1]!));

const topFolderOf = ({ folder, place }: Session): string => (place!.attempt === 1 ? folder : dirname(folder));

export class Held {
  /** By run, and then by path. Only what has not changed since it was verified. */
  readonly #runs = new Map<string, Map<string, HeldEntry>>();
  readonly #shapes = new Map<string, Shape>();

  constructor(private readonly files: HeldFiles) {}

  /** With no `run`, every run. */
  async load(run?: string): Promise<void> {
    const checker = new StampChecker();
    for (const [id, entries] of this.files.read(run)) {
      const unchanged = this.#of(id);
      for (const [index, entry] of entries.entries()) {
        if (index % CHECKS_PER_TURN === 0) await setImmediate();
        if (checker.isUnchanged(entry.path, entry.shape, entry.stamp)) unchanged.set(entry.path, entry);
      }
    }
  }

  keptOf(listing: Listing): Kept {
    const kept = nothingKept();
    for (const { path, origin, attempts } of this.#all()) {
      if (!origin || listing.get(entryOf(origin.path))?.stamp !== origin.stamp) continue;
      kept.copies.add(path);
      if (attempts) kept.sessions.set(origin.path, sessionsIn(attempts));
      else kept.files.set(origin.path, path);
    }
    return kept;
  }

  /** Lets go of all that was installed, and stamps what is about to be verified. Gives the run that is in `folder`. */
  restamp(run: string, folder: string, installed: Installed, listing: Listing): Evidence {
    const entries = this.#of(run);
    for (const path of installed.keys()) entries.delete(path);
    const known = new Map<string, Session[]>();
    for (const { path, attempts } of entries.values()) if (attempts) known.set(path, sessionsIn(attempts));
    const evidence = locate(folder, known);

    const add = (path: string, sessions?: Session[]): void => {
      if (entries.has(path)) return;
      const [shape, from] = [sessions ? this.#shared(shapeOf(path)) : FILE_SHAPE, installed.get(path)];
      const listed = from === undefined || isAlwaysFetched(from) ? undefined : listing.get(entryOf(from));
      const origin = listed && { path: from!, stamp: listed.stamp };
      const attempts = sessions?.map((session) => ({ session }));
      entries.set(path, { path, shape, stamp: takeStamp(path, shape), origin, attempts });
    };
    for (const [top, sessions] of groupBy(evidence.sessions, topFolderOf)) add(top, sessions);
    for (const { path } of unownedCopies({ ...evidence, sessions: [] })) add(path);
    for (const path of installed.keys()) if (isFile(path)) add(path);
    const copies = evidence.runs[0]!.mcpSide && join(evidence.runs[0]!.mcpSide, 'sessions');
    for (const { name } of copies ? listFolder(copies) : []) add(`${copies}/${name}`);
    return evidence;
  }

  confirmed(): Confirmed {
    const confirmed: Confirmed = { sessions: new Map(), segments: new Map(), copies: new Set() };
    for (const { path, attempts = [], digest, agrees } of this.#all()) {
      for (const { session, check } of attempts) if (check) confirmed.sessions.set(session.folder, check);
      if (digest) confirmed.segments.set(path, digest);
      if (agrees) confirmed.copies.add(path);
    }
    return confirmed;
  }

  /** A session of which any attempt was not confirmed is left out, and so is copied and read again. */
  save(run: string, { sessions, segments, copies }: Confirmed): void {
    const entries = [...this.#of(run).values()].filter((entry) => {
      entry.digest = segments.get(entry.path);
      entry.agrees = copies.has(entry.path) || undefined;
      return entry.attempts?.every((each) => (each.check = sessions.get(each.session.folder))) ?? true;
    });
    this.files.write(run, entries);
  }

  #of(run: string): Map<string, HeldEntry> {
    if (!this.#runs.has(run)) this.#runs.set(run, new Map());
    return this.#runs.get(run)!;
  }

  *#all(): Generator<HeldEntry> {
    for (const entries of this.#runs.values()) yield* entries.values();
  }

  /** Most sessions have the same files, and the list of those is stored once. */
  #shared(shape: Shape): Shape {
    const key = JSON.stringify(shape);
    return this.#shapes.get(key) ?? this.#shapes.set(key, shape).get(key)!;
  }
}

const sessionsIn = (attempts: NonNullable<HeldEntry['attempts']>): Session[] => attempts.map(({ session }) => session);
