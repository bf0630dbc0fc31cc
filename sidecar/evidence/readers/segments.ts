import { basename } from 'node:path';
import { isFile } from '../files.js';
import type { OnUnreadable } from './chunks.js';
import { Cursor, type LimitOf } from './cursor.js';

/**
 * Reads a source's segments in order, and resumes where it stopped, also if its caller stopped early.
 * A segment is known by its base name, which it keeps when it moves to the archive. Only the last may still grow.
 */
export abstract class SegmentReader<T> {
  readonly #finished = new Set<string>();
  #files: string[] = [];
  #cursor: Cursor | undefined;

  constructor(
    protected readonly onUnreadable: OnUnreadable,
    private readonly limitOf?: LimitOf,
  ) {}

  /** The records that have been written since the last call. `files` is the whole list as it is now. */
  read(files: string[]): Generator<T> {
    this.#files = files;
    return this.#records(false);
  }

  /** The remaining records, once nothing more will be written. A cut last record is reported. */
  finish(): Generator<T> {
    return this.#records(true);
  }

  /** Every record of files that are finished. */
  readAll(files: string[]): Generator<T> {
    this.#files = files;
    return this.finish();
  }

  /** The segment's next whole record, or nothing while it has none. */
  protected abstract next(cursor: Cursor): T | undefined;

  /** Reports what is left of a segment that will not grow, and makes ready for another. */
  protected abstract endSegment(cursor: Cursor): void;

  /** A record that was still held when the last segment ended. */
  protected nextHeld(): T | undefined {
    return undefined;
  }

  *#records(isFinal: boolean): Generator<T> {
    const files = this.#files;
    const current = this.#cursor;
    if (current && !files.some((file) => basename(file) === basename(current.path))) {
      for (let record; (record = this.next(current));) yield record;
      this.#end(current);
    }
    for (const file of files) {
      const name = basename(file);
      if (this.#finished.has(name)) continue;
      // A file that has appeared before the one in hand is read after it.
      if (this.#cursor && basename(this.#cursor.path) !== name) continue;
      const wasInHand = this.#cursor !== undefined;
      const cursor = (this.#cursor ??= new Cursor(file, 0, this.limitOf));
      cursor.path = file;
      for (let record; (record = this.next(cursor));) yield record;
      // A file that is absent has moved since it was listed, and the next list will have its new path.
      if (!isFinal && (file === files.at(-1) || !isFile(file))) return;
      this.#end(cursor);
      if (wasInHand) return yield* this.#records(isFinal);
    }
    if (isFinal) for (let record; (record = this.nextHeld());) yield record;
  }

  #end(cursor: Cursor): void {
    this.endSegment(cursor);
    this.#finished.add(basename(cursor.path));
    this.#cursor = undefined;
  }
}
