import { EventAssembler, type AuditEvent } from '../../formats/audit/assemble.js';
import { decodeEvent, type DecodedEvent } from '../../formats/audit/decode.js';
import type { OnUnreadable } from './chunks.js';
import type { Cursor, LimitOf, Position } from './cursor.js';
import { SegmentReader, type SegmentRecords } from './segments.js';

/** The kernel's longest record is under 9 kB. */
const MAX_LINE_BYTES = 1024 * 1024;

/** `at` is the event's first record. */
export type StoredAuditEvent = DecodedEvent & { at: Position };

/** Reads logs as one: an event may start in one file and end in the next. */
export class AuditReader extends SegmentReader<StoredAuditEvent> {
  readonly #whole: AuditEvent[] = [];
  readonly #starts = new Map<AuditEvent, Position>();
  readonly #assembler = new EventAssembler(
    (event) => this.#whole.push(event),
    (event) => this.#starts.set(event, { file: this.#file, offset: this.#lineOffset }),
  );
  /** Where the line that the assembler is being given starts. */
  #file = '';
  #lineOffset = 0;

  protected open(cursor: Cursor): SegmentRecords<StoredAuditEvent> {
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
        const { offset } = cursor;
        const line = cursor.line('latin1', MAX_LINE_BYTES);
        if (line !== undefined) addLine(line, offset);
        else if (cursor.waiting < MAX_LINE_BYTES) break;
        else {
          cursor.take(cursor.waiting);
          isOverlong = true;
        }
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
    const at = this.#starts.get(event)!;
    this.#starts.delete(event);
    return Object.assign(decodeEvent(event), { at });
  }
}

export const readAuditLog = (
  files: string[],
  onUnreadable: OnUnreadable,
  limitOf?: LimitOf,
): Generator<StoredAuditEvent> => new AuditReader(onUnreadable, limitOf).readAll(files);
