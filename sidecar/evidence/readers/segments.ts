import { basename } from 'node:path';
import { isFile } from '../files.js';
import type { OnUnreadable } from './chunks.js';
import { Cursor, type LimitOf } from './cursor.js';

/** Reads one segment's records from its cursor. */
export interface SegmentRecords<T> {
  /** The next whole record, or nothing while there is none. */
  next(): T | undefined;
  /** Called each time that the reader moves on to a later segment. */
  leave?(): void;
  /** Reports what is left of a segment that will not grow. */
  end(): void;
}

interface Segment<T> {
  cursor: Cursor;
  records?: SegmentRecords<T>;
  isEnded?: boolean;
}

/**
 * Reads a source's segments in order, and resumes where it stopped, also if its caller stopped early. Any segment may
 * still grow, since the lab keeps one open for each run. It is known by its base name, which it keeps in the archive.
 */
export abstract class SegmentReader<T> {
  readonly #segments = new Map<string, Segment<T>>();

  constructor(
    protected readonly onUnreadable: OnUnreadable,
    private readonly limitOf?: LimitOf,
  ) {}

  /** The records that have been written since the last call. `files` is the whole list as it is now. */
  read(files: string[]): Generator<T> {
    this.#add(files);
    return this.#readNew(files);
  }

  /** The remaining records, once nothing more will be written. A cut last record is reported. */
  *finish(): Generator<T> {
    for (const segment of this.#segments.values()) {
      if (segment.isEnded) continue;
      const records = (segment.records ??= this.open(segment.cursor));
      for (let record; (record = records.next());) yield record;
      segment.isEnded = true;
      records.end();
    }
    for (let record; (record = this.nextHeld());) yield record;
  }

  /** Every record of files that are finished. */
  readAll(files: string[]): Generator<T> {
    this.#add(files);
    return this.finish();
  }

  protected abstract open(cursor: Cursor): SegmentRecords<T>;

  /** A record that was still held when the last segment ended. */
  protected nextHeld(): T | undefined {
    return undefined;
  }

  *#readNew(files: string[]): Generator<T> {
    const listed = new Set(files);
    for (const segment of this.#segments.values()) {
      if (segment.isEnded) continue;
      const records = (segment.records ??= this.open(segment.cursor));
      for (let record; (record = records.next());) yield record;
      const { path } = segment.cursor;
      if (path === files.at(-1)) continue;
      // It has moved since it was listed. Later segments wait for the next list, which will have its new path.
      if (listed.has(path) && !isFile(path)) return;
      records.leave?.();
    }
  }

  #add(files: string[]): void {
    for (const file of files) {
      const known = this.#segments.get(basename(file));
      if (known) known.cursor.path = file;
      else this.#segments.set(basename(file), { cursor: new Cursor(file, 0, this.limitOf) });
    }
  }
}
