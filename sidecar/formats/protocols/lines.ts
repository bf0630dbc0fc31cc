import { NO_BYTES, Unfinished, type Budget } from '../packets/budget.js';

/** Twice what Apache and nginx take. */
export const MAX_LINE_BYTES = 16 * 1024;
const [CR, LF] = [0x0d, 0x0a];

/** Finds one line at a time in a stream's packets. A line that lies in one packet is not copied. */
export class LineFinder {
  /** The last line is `bytes` from `start` to `end`, without its line break. */
  private bytes = NO_BYTES;
  private start = 0;
  private end = 0;
  /** The last line was longer than what is kept of it. */
  isCut = false;
  private unfinished: Unfinished | undefined;
  private isOverLimit = false;

  constructor(private readonly budget: Budget) {}

  get isInLine(): boolean {
    return this.unfinished !== undefined;
  }

  /** Returns where the next line starts, or -1 if this one goes on in the next packet. */
  read(bytes: Buffer, at: number): number {
    const end = bytes.indexOf(LF, at);
    if (end >= 0 && !this.unfinished)
      this.set(bytes, at, Math.min(end, at + MAX_LINE_BYTES), end - at > MAX_LINE_BYTES);
    else {
      this.unfinished ??= new Unfinished(this.budget, MAX_LINE_BYTES);
      this.isOverLimit ||= !this.unfinished.append(bytes.subarray(at, end < 0 ? undefined : end));
      if (end >= 0) this.breakOff();
    }
    return end < 0 ? -1 : end + 1;
  }

  /** Ends the line where it is. */
  breakOff(): void {
    const bytes = this.unfinished?.bytes ?? NO_BYTES;
    this.set(bytes, 0, bytes.length, this.isOverLimit);
    this.unfinished?.clear();
    this.unfinished = undefined;
    this.isOverLimit = false;
  }

  get isEmpty(): boolean {
    return this.start === this.end && !this.isCut;
  }

  /** In either case. `word` is in small letters. No text is made, as most lines are of no interest. */
  startsWith(word: string): boolean {
    if (this.end - this.start < word.length) return false;
    for (let at = 0; at < word.length; at++)
      if ((this.bytes[this.start + at]! | 0x20) !== word.charCodeAt(at)) return false;
    return true;
  }

  /** A packet keeps a whole chunk of its file in memory. */
  forgetPacket(): void {
    this.bytes = NO_BYTES;
  }

  /** From this byte of the line on. */
  text(from = 0): string {
    return this.bytes.toString('utf8', this.start + from, this.end);
  }

  private set(bytes: Buffer, start: number, end: number, isCut: boolean): void {
    this.bytes = bytes;
    this.start = start;
    this.end = end > start && bytes[end - 1] === CR ? end - 1 : end;
    this.isCut = isCut;
  }
}
