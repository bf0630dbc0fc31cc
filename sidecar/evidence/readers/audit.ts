import { EventAssembler, type AuditEvent } from '../../formats/audit/assemble.js';
import { decodeEvent, type DecodedEvent } from '../../formats/audit/decode.js';
import type { OnUnreadable } from './chunks.js';
import type { Cursor, LimitOf, Position } from './cursor.js';
import { SegmentReader } from './segments.js';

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
  #file = '';
  #lineOffset = 0;
  #lineNumber = 0;
  #isOverlong = false;

  protected next(cursor: Cursor): StoredAuditEvent | undefined {
    this.#file = cursor.path;
    while (this.#whole.length === 0) {
      this.#lineOffset = cursor.offset;
      const line = cursor.line('latin1', MAX_LINE_BYTES);
      if (line !== undefined) this.#addLine(line);
      else if (cursor.waiting < MAX_LINE_BYTES) break;
      else {
        cursor.take(cursor.waiting);
        this.#isOverlong = true;
      }
    }
    return this.#nextWhole();
  }

  protected endSegment(cursor: Cursor): void {
    if (cursor.waiting > 0 || this.#isOverlong) {
      this.#addLine(cursor.rest('latin1'));
      this.onUnreadable(cursor.path, `line ${this.#lineNumber} has no end, and may be cut short`);
    }
    this.#lineNumber = 0;
  }

  protected override nextHeld(): StoredAuditEvent | undefined {
    this.#assembler.flush();
    return this.#nextWhole();
  }

  #addLine(line: string): void {
    this.#lineNumber++;
    if (this.#isOverlong || line.length >= MAX_LINE_BYTES || (line !== '' && !this.#assembler.push(line))) {
      this.onUnreadable(this.#file, `line ${this.#lineNumber} is not an audit record`);
    }
    this.#isOverlong = false;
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
