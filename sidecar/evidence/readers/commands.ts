import { decodeArgv } from '../../formats/audit/argv.js';
import { EventAssembler, MESSAGE_OPENER } from '../../formats/audit/assemble.js';
import { decodeEvent } from '../../formats/audit/decode.js';
import { MAX_LINE_BYTES } from './audit.js';
import type { Cursor } from './cursor.js';
import { SegmentReader, type SegmentRecords } from './segments.js';

const NEWLINE = 0x0a;
/** A long exec has several records, so one is taken to have ended when this much of the log adds none. */
const QUIET_BYTES = 256 * 1024;
/** What the wanted lines hold. Each is searched for from a byte that is rare in a log, which memchr skips to. */
const SIGNS = [
  ['type=E', 'XECVE '],
  ['type=USER_TT', 'Y msg='],
  [MESSAGE_OPENER.slice(0, -1), "'"],
].map(([before, rare]) => ({ before: before!, rare: Buffer.from(rare!) }));

/** An exec's arguments, or the text of a claim. */
export type AuditedCommand = string[] | string;

/** Where each wanted line starts, in order. */
function wantedIn(lines: Buffer): Set<number> {
  const starts: number[] = [];
  for (const { before, rare } of SIGNS) {
    for (let at = lines.indexOf(rare); at >= 0; at = lines.indexOf(rare, at + 1)) {
      if (lines.toString('latin1', Math.max(0, at - before.length), at) !== before) continue;
      starts.push(lines.lastIndexOf(NEWLINE, at) + 1);
      at = lines.indexOf(NEWLINE, at);
    }
  }
  return new Set(starts.sort((a, b) => a - b));
}

/** Reads execs and claims from audit logs, in no order, and decodes no other record. */
export class CommandReader extends SegmentReader<AuditedCommand> {
  readonly #ready: AuditedCommand[] = [];
  readonly #assembler = new EventAssembler((event) => {
    const isExec = event.records[0]!.type === 'EXECVE';
    const command = isExec ? decodeArgv(event.records).argv : decodeEvent(event).claim;
    if (command) this.#ready.push(command);
  });
  /** How many records each unfinished exec had, `#bytesSince` ago. */
  #lengths = new Map<object, number>();
  #bytesSince = 0;

  constructor() {
    // Whatever shows the log reports its damage.
    super(() => {});
  }

  protected open(cursor: Cursor): SegmentRecords<AuditedCommand> {
    const next = (): AuditedCommand | undefined => {
      while (this.#ready.length === 0) {
        const lines = cursor.lines(MAX_LINE_BYTES);
        if (lines) this.#add(lines);
        else if (cursor.waiting >= MAX_LINE_BYTES) cursor.take(cursor.waiting);
        else break;
      }
      if (this.#ready.length === 0) this.#assembler.flush(({ records }) => decodeArgv(records).whole);
      return this.#ready.pop();
    };
    return { next, end: () => this.#add(Buffer.from(`${cursor.rest('latin1')}\n`, 'latin1')) };
  }

  protected override nextHeld(): AuditedCommand | undefined {
    this.#assembler.flush();
    return this.#ready.pop();
  }

  #add(lines: Buffer): void {
    for (const at of wantedIn(lines)) this.#assembler.push(lines.toString('latin1', at, lines.indexOf(NEWLINE, at)));
    if ((this.#bytesSince += lines.length) < QUIET_BYTES) return;
    this.#assembler.flush((event) => this.#lengths.get(event) === event.records.length);
    this.#lengths = new Map(this.#assembler.unfinished.map((event) => [event, event.records.length]));
    this.#bytesSince = 0;
  }
}
