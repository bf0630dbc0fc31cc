import { EventAssembler, type AuditEvent } from '../../formats/audit/assemble.js';
import { decodeEvent, type DecodedEvent } from '../../formats/audit/decode.js';
import type { OnUnreadable } from './chunks.js';
import type { Cursor, LimitOf, Position } from './cursor.js';
import { SegmentReader, type SegmentRecords } from './segments.js';

/** The kernel's longest record is under 9 kB. */
export const MAX_LINE_BYTES = 1024 * 1024;

/** `at` is the event's first record. */
export type StoredAuditEvent = DecodedEvent & { at: Position };

type PlacedEvent = AuditEvent & { at?: Position };

/** Reads logs as one: an event may start in one file and end in the next. */
export class AuditReader extends SegmentReader<StoredAuditEvent> {
  readonly #whole: PlacedEvent[] = [];
  readonly #assembler = new EventAssembler(
    (event) => this.#whole.push(event),
    (event: PlacedEvent) => (event.at = { file: this.#file, offset: this.#lineOffset }),
  );
  /** Where the line that the assembler is being given starts. */
  #file = '';
  #lineOffset = 0;

  protected open(cursor: Cursor): SegmentRecords<StoredAuditEvent> {
    /** Lines that have been taken from the cursor, and where the next of them starts. */
    let [text, at] = ['', 0];
    let lineNumber = 0;
    let isOverlong = false;
    const addLine = (line: string, offset: number): void => {
      lineNumber++;
      this.#file = cursor.path;
      this.#lineOffset = offset;
      if (isOverlong || line.length >= MAX_LINE_BYTES || (line !== '' && !this.#assembler.push(line))) {
        this.onUnreadable(cursor.path, `line ${lineNumber} is not an audit record`);
      }
      isOverlong = false;
    };
    const next = (): StoredAuditEvent | undefined => {
      while (this.#whole.length === 0) {
        if (at < text.length) {
          const lineEnd = text.indexOf('\n', at);
          addLine(text.slice(at, lineEnd), cursor.offset - text.length + at);
          at = lineEnd + 1;
          continue;
        }
        [text, at] = [cursor.lines(MAX_LINE_BYTES)?.toString('latin1') ?? '', 0];
        if (text !== '') continue;
        if (cursor.waiting < MAX_LINE_BYTES) break;
        cursor.take(cursor.waiting);
        isOverlong = true;
      }
      return this.#nextWhole();
    };
    const end = (): void => {
      if (cursor.waiting === 0 && !isOverlong) return;
      addLine(cursor.rest('latin1'), cursor.offset);
      this.onUnreadable(cursor.path, `line ${lineNumber} has no end, and may be cut short`);
    };
    return { next, end };
  }

  protected override nextHeld(): StoredAuditEvent | undefined {
    this.#assembler.flush();
    return this.#nextWhole();
  }

  #nextWhole(): StoredAuditEvent | undefined {
    const event = this.#whole.shift();
    if (!event) return undefined;
    const stored = decodeEvent(event) as StoredAuditEvent;
    stored.at = event.at!;
    return stored;
  }
}

export const readAuditLog = (
  files: string[],
  onUnreadable: OnUnreadable,
  limitOf?: LimitOf,
): Generator<StoredAuditEvent> => new AuditReader(onUnreadable, limitOf).readAll(files);
