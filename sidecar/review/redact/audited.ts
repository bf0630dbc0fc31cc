import type { Cursor } from '../../evidence/readers/cursor.js';
import { SegmentReader, type SegmentRecords } from '../../evidence/readers/segments.js';
import { decodeArgv } from '../../formats/audit/argv.js';
import { EventAssembler } from '../../formats/audit/assemble.js';
import { decodeEvent } from '../../formats/audit/decode.js';
import { decodeText } from '../../formats/audit/fields.js';
import type { Learner } from './knowledge.js';
import { matchesOf } from './ranges.js';

const BLOCK_BYTES = 256 * 1024;
/** No record is nearly as long as a block. */
const MAX_LINE_BYTES = BLOCK_BYTES;
const WANTED = /type=(?:EXECVE|USER_TTY) | msg='/g;
const CLAIMED_FIELD = /\b(cmd|data)=("[^"]*"|(?:[0-9A-F]{2})+\b)/g;

/** An exec's arguments, or the text of a claim. */
type Command = string[] | string;

/** Reads execs and claims from audit logs, and decodes no other record. */
export class CommandReader extends SegmentReader<Command> {
  readonly #ready: Command[] = [];
  readonly #assembler = new EventAssembler((event) => {
    const isExec = event.records[0]!.type === 'EXECVE';
    const command = isExec ? decodeArgv(event.records).argv : decodeEvent(event).claim;
    if (command) this.#ready.push(command);
  });

  constructor() {
    // Whatever shows the log reports its damage.
    super(() => {});
  }

  protected open(cursor: Cursor): SegmentRecords<Command> {
    let rest = '';
    const next = (): Command | undefined => {
      for (let bytes; this.#ready.length === 0 && (bytes = cursor.takeUpTo(BLOCK_BYTES));)
        rest = this.#add(rest + bytes.toString('latin1'), bytes.length === BLOCK_BYTES);
      if (this.#ready.length === 0) this.#assembler.flush(({ records }) => decodeArgv(records).whole);
      return this.#ready.pop();
    };
    return { next, end: () => this.#add(`${rest}\n`, false) };
  }

  protected override nextHeld(): Command | undefined {
    this.#assembler.flush();
    return this.#ready.pop();
  }

  /** Gives back what follows the last whole line. */
  #add(text: string, isWholeBlock: boolean): string {
    const whole = text.lastIndexOf('\n') + 1;
    const lengths = new Map(this.#assembler.unfinished.map((event) => [event, event.records.length]));
    WANTED.lastIndex = 0;
    for (let match; (match = WANTED.exec(text)) && match.index < whole;) {
      WANTED.lastIndex = text.indexOf('\n', match.index);
      this.#assembler.push(text.slice(text.lastIndexOf('\n', match.index) + 1, WANTED.lastIndex));
    }
    // A long exec has several records, so one is taken to have ended when a whole block adds none.
    if (isWholeBlock) this.#assembler.flush((event) => lengths.get(event) === event.records.length);
    return text.length - whole < MAX_LINE_BYTES ? text.slice(whole) : '';
  }
}

export function learnCommands(commands: Iterable<Command>, learner: Learner): void {
  for (const command of commands) {
    if (typeof command !== 'string') {
      learner.argv(command);
      continue;
    }
    // sudo logs the command that it was given in hex, with its arguments joined by spaces.
    for (const { 1: field, 2: value } of matchesOf(CLAIMED_FIELD, command)) {
      const text = decodeText(value) ?? '';
      if (field === 'cmd') learner.script(text);
      else learner.text(text);
    }
    learner.text(command);
  }
}
