// What passed through a session's terminal before it was drawn. It is read only when a claim seems to differ from a step.
import { StringDecoder } from 'node:string_decoder';
import { CaptureError } from '../../../base/errors.js';
import type { Session } from '../../../evidence/locate.js';
import type { LimitOf } from '../../../evidence/readers/cursor.js';
import { TerminalReader } from '../../../evidence/readers/terminal.js';
import { startOf } from '../../../evidence/session.js';
import { firstIndex } from '../../../base/sorted.js';
import { sanitized, squeezed, withoutControls } from './lines.js';

/** For each session. Past it, or past damage, nothing is known to be absent. */
const MAX_CHARACTERS = 64_000_000;
const TIME_ALLOWANCE_MS = 2;
const MOVES = /\x08|\x1b(?:\[[\d;]*[A-HJLMPSTX@`dfru]|[8M])/;

/** The lines that were drawn over while a step ran. */
export interface Redrawn {
  /** Squeezed, with all of their states. */
  text: string;
  /** What those that a carriage return rewrote came to. */
  results: Set<string>;
  /** The cursor was moved in some other way, so the screen can show lines that were never printed as such. */
  hasMoves: boolean;
  /** The terminal could not be read that far. */
  isUnknown: boolean;
}

const overlaid = (line: string): string =>
  line.split('\r').reduceRight((over, under) => over + under.slice(over.length));

export class RawTerminal {
  isWhole = true;
  private readonly reader: TerminalReader;
  private readonly streams = { input: '', output: '', error: '' };
  private readonly decoders = { input: new StringDecoder(), output: new StringDecoder(), error: new StringDecoder() };
  private readonly lines: { time: number; text: string }[] = [];
  private size = 0;
  private lastAt = 0;
  private cached: { size: number; output?: string; input?: string } = { size: 0 };

  constructor(
    private readonly session: Session,
    limitOf: LimitOf,
  ) {
    this.reader = new TerminalReader(session.folder, limitOf);
  }

  /** All that was sent to it, squeezed. */
  get input(): string {
    return (this.catchUp().input ??= squeezed(withoutControls(this.streams.input)));
  }

  /** All that it printed, squeezed. */
  get output(): string {
    return (this.catchUp().output ??= squeezed(withoutControls(this.between(-Infinity, Infinity).join('\n'))));
  }

  redrawn(from: number, to: number): Redrawn {
    this.catchUp();
    const found: Redrawn = {
      text: '',
      results: new Set(),
      hasMoves: false,
      isUnknown: !this.isWhole && to >= this.lastAt,
    };
    for (const text of this.between(from - TIME_ALLOWANCE_MS, to + TIME_ALLOWANCE_MS)) {
      // readline redraws the echo of a long command.
      if (!/\r[^]|[\x08\x1b]/.test(text) || text.includes('echo "___CMD_') || text.includes(':$?"')) continue;
      const [plain, moves] = [withoutControls(text), MOVES.test(sanitized(text))];
      if (!moves && !plain.trim().includes('\r')) continue;
      found.text += squeezed(plain);
      found.results.add(squeezed(overlaid(plain)));
      found.hasMoves ||= moves;
    }
    return found;
  }

  private between(from: number, to: number): string[] {
    const { lines, streams } = this;
    const [start, end] = [firstIndex(lines, ({ time }) => time >= from), firstIndex(lines, ({ time }) => time > to)];
    const unfinished = end === lines.length && this.lastAt >= from ? [streams.output, streams.error] : [];
    return [...lines.slice(start, end).map(({ text }) => text), ...unfinished];
  }

  private catchUp(): RawTerminal['cached'] {
    try {
      for (const event of this.isWhole ? this.reader.events() : []) {
        if (event.kind === 'resize') continue;
        this.take(event.kind, event.bytes, startOf(this.session) + event.atUs / 1000);
        if (!(this.isWhole = this.size <= MAX_CHARACTERS)) break;
      }
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      this.isWhole = false;
    }
    return (this.cached = this.cached.size === this.size ? this.cached : { size: this.size });
  }

  private take(kind: keyof RawTerminal['streams'], bytes: Buffer, time: number): void {
    const text = this.decoders[kind].write(bytes);
    const [first = '', ...rest] = kind === 'input' ? [text] : text.split('\n');
    this.size += bytes.length;
    this.lastAt = time;
    this.streams[kind] += first;
    for (const next of rest) {
      this.lines.push({ time, text: this.streams[kind] });
      this.streams[kind] = next;
    }
  }
}
