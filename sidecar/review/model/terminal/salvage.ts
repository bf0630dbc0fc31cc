import { join } from 'node:path';
import { readAccount } from '../../../evidence/account.js';
import { sizeOf } from '../../../evidence/files.js';
import { FILES } from '../../../evidence/layout.js';
import { Cursor, type LimitOf } from '../../../evidence/readers/cursor.js';
import { parseTiming } from '../../../formats/terminal.js';
import type { Damage } from './damage.js';
import type { Size } from './size.js';

/** Two entries are longer than this, and one is not. */
const ENTRY_BYTES = 24;

/** A line of `pty/timing`, and where it puts its chunk if no earlier one is lost. */
export interface Entry {
  kind: 'input' | 'output' | 'other' | 'bad';
  line: number;
  atUs: number;
  offset: number;
  length: number;
  size?: Size;
}

/** Works out what can still be shown of a recording that TerminalReader could not read to its end. */
export class Salvage {
  readonly damage: Damage[] = [];
  readonly #size: number;
  readonly #start: number;
  /** The lines of `pty/timing` that are passed over, and how far that moves the chunks after them. */
  #skipped = { from: Infinity, to: Infinity, bytes: 0 };
  #badBytes = 0;

  constructor(
    private readonly folder: string,
    hasEnded: boolean,
    private readonly limitOf?: LimitOf,
  ) {
    const header = new Cursor(join(folder, FILES.typescript), 0, limitOf);
    header.line();
    this.#start = header.offset;
    let [end, count] = [this.#start, 0];
    let first: Entry | undefined, last: Entry | undefined;
    for (const entry of this.#entries()) {
      end = entry.offset + entry.length;
      if (entry.kind === 'bad') [first, last, count] = [first ?? entry, entry, count + 1];
    }
    this.#size = this.#start === 0 ? 0 : this.#sizeOf(FILES.typescript);
    const unplaced = this.#size - end;
    if (first && last) {
      const isPlaced = unplaced === 0 || (unplaced > 0 && this.#endsAsSealed(count));
      if (unplaced !== 0) this.#skipped = { from: first.line, to: isPlaced ? last.line : Infinity, bytes: unplaced };
      const bytes = unplaced === 0 ? 0 : (isPlaced ? last.offset + unplaced : this.#size) - first.offset;
      const resumed = isPlaced && end > last.offset;
      this.damage.push({ kind: 'bad-timing', line: first.line, count, bytes: Math.max(0, bytes), resumed });
    } else if (unplaced > 0 && hasEnded) this.damage.push({ kind: 'untimed', bytes: unplaced });
    if (unplaced < 0) this.damage.push({ kind: 'cut', bytes: -unplaced });
  }

  /** Every entry whose place is sure, cut to what the typescript holds. */
  *placed(): Generator<Entry> {
    const { from, to, bytes } = this.#skipped;
    for (const entry of this.#entries()) {
      if (entry.kind === 'bad' || (entry.line >= from && entry.line <= to)) continue;
      const offset = entry.offset + (entry.line > to ? bytes : 0);
      if (offset >= this.#size) return;
      yield { ...entry, offset, length: Math.min(entry.length, this.#size - offset) };
    }
  }

  /** Then the last entry ends where the typescript does, and those after a bad line can be placed by counting back. */
  #endsAsSealed(badLines: number): boolean {
    const files = readAccount(this.folder).manifest?.files;
    const lost = (files?.[FILES.timing]?.size ?? Infinity) - (this.#sizeOf(FILES.timing) - this.#badBytes);
    return files?.[FILES.typescript]?.size === this.#size && lost <= badLines * ENTRY_BYTES;
  }

  #sizeOf(name: string): number {
    const file = join(this.folder, name);
    return Math.min(sizeOf(file), this.limitOf?.(file) ?? Infinity);
  }

  *#entries(): Generator<Entry> {
    const timing = new Cursor(join(this.folder, FILES.timing), 0, this.limitOf);
    let [line, atUs, offset] = [0, 0, this.#start];
    this.#badBytes = 0;
    for (let text; (text = timing.line('latin1')) !== undefined;) {
      const entry = parseTiming(text);
      if (!entry) this.#badBytes += text.length + 1;
      atUs += entry?.delayUs ?? 0;
      const length = entry && 'length' in entry ? entry.length : 0;
      const size = entry?.kind === 'resize' ? { cols: entry.cols, rows: entry.rows } : undefined;
      yield {
        kind: !entry ? 'bad' : entry.kind === 'resize' ? 'other' : entry.kind,
        line: ++line,
        atUs,
        offset,
        length,
        size,
      };
      offset += length;
    }
  }
}
