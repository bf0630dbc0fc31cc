// The file in which a harvest notes, for the next one, what it has copied and verified of one run.
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { replaceFileSync } from '../../base/replace-file.js';
import { VERSION } from '../../base/version.js';
import { listFolder, readIfFile } from '../files.js';
import { FILE_MODE, FOLDER_MODE } from '../layout.js';
import type { Digest } from '../schema.js';
import type { Session } from '../session.js';
import { sha256 } from '../signature.js';
import type { SessionCheck } from '../verify/confirmed.js';
import type { Shape, Stamp } from './stamps.js';

const FOLDER = 'harvested';
/** Raise this when `HeldEntry`, or what a session's check finds, changes within a version. */
const FORMAT = 1;
const CHECKSUM_LENGTH = 64;

/** A session's folder, a file of the lab's, or one of MCP-red's copies. */
export interface HeldEntry {
  /** Absolute. */
  path: string;
  shape: Shape;
  /** From before it was verified. */
  stamp: Stamp;
  /** What it is a whole copy of: a path in the volume, and that path's stamp from before it was copied. */
  origin?: { path: string; stamp: string };
  attempts?: { session: Session; check?: SessionCheck }[];
  digest?: Digest;
  /** Of MCP-red's copy: it agrees with the recording. */
  agrees?: boolean;
}

interface Stored {
  run: string;
  shapes: Shape[];
  entries: (Omit<HeldEntry, 'shape'> & { shape: number })[];
}

/** The notes on one lab. Any that are damaged, of another release or from before `runs/` was moved are passed over. */
export class HeldFiles {
  readonly #folder: string;

  constructor(
    stateDir: string,
    private readonly root: string,
    chain: string,
  ) {
    this.#folder = join(stateDir, FOLDER, chain);
  }

  /** With no `run`, those of every run. */
  *read(run?: string): Generator<[run: string, entries: HeldEntry[]]> {
    const names = run === undefined ? listFolder(this.#folder).map(({ name }) => name) : [sha256(run)];
    for (const name of names) {
      const bytes = readIfFile(join(this.#folder, name)) ?? Buffer.alloc(0);
      const body = bytes.subarray(CHECKSUM_LENGTH);
      if (bytes.toString('latin1', 0, CHECKSUM_LENGTH) !== this.#checksum(body)) continue;
      const { run, shapes, entries } = JSON.parse(body.toString()) as Stored;
      if (name === sha256(run)) yield [run, entries.map((each) => ({ ...each, shape: shapes[each.shape]! }))];
    }
  }

  write(run: string, held: HeldEntry[]): void {
    const numbers = new Map<Shape, number>();
    const numberOf = (shape: Shape): number => numbers.get(shape) ?? numbers.set(shape, numbers.size).size - 1;
    const entries = held.map((each) => ({ ...each, shape: numberOf(each.shape) }));
    const body = Buffer.from(`\n${JSON.stringify({ run, shapes: [...numbers.keys()], entries } satisfies Stored)}\n`);
    const file = join(this.#folder, sha256(run));
    mkdirSync(dirname(file), { recursive: true, mode: FOLDER_MODE });
    replaceFileSync(file, Buffer.concat([Buffer.from(this.#checksum(body)), body]), FILE_MODE);
  }

  #checksum(body: Buffer): string {
    return sha256(JSON.stringify([VERSION, FORMAT, this.root, sha256(body)]));
  }
}
