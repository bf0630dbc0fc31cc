import { statSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../../../evidence/layout.js';
import type { Session } from '../../../evidence/session.js';
import type { Redacted } from '../redacted.js';
import type { Redactor } from '../redactor.js';
import { REDACTED } from '../ranges.js';
import { Mask, OutputStream, type Window } from './stream.js';

/** A longer line is given out in parts. */
const MAX_LINE = 1 << 20;

/** Output that is redacted, and safe to write to a terminal. */
export type DisplayEvent =
  { kind: 'output'; atUs: number; text: Redacted } | { kind: 'resize'; atUs: number; cols: number; rows: number };

/** A redacted line as it was displayed, with the time of its first character. Its only control character is the tab. */
export interface DisplayedLine {
  atUs: number;
  text: Redacted;
  /** It was on the screen for a while, and was then erased or overwritten. */
  erased?: true;
}

function* eventsOf(windows: Iterable<Window>): Generator<DisplayEvent> {
  for (const { output, mask, chunks, from, to } of windows) {
    for (const [index, { start, atUs, size }] of chunks.entries()) {
      if (size && start <= to) yield { kind: 'resize', atUs, cols: size.cols, rows: size.rows };
      const end = Math.min(chunks[index + 1]?.start ?? to, to);
      let kept = Math.max(start, from);
      let text = '';
      for (let at = kept; at < end; at++) {
        if (mask[at] === Mask.Clear) continue;
        text += output.slice(kept, at) + (mask[at] === Mask.SecretStart ? REDACTED : '');
        kept = at + 1;
      }
      text += output.slice(kept, end);
      if (text !== '') yield { kind: 'output', atUs, text: text as Redacted };
    }
  }
}

function maskedText({ shown: { text, origins }, mask }: Window, start: number, end: number): string {
  let result = '';
  let kept = start;
  for (let at = start; at < end; at++) {
    if (!mask[origins[at]!]) continue;
    if (!mask[origins[at - 1]!]) result += text.slice(kept, at) + REDACTED;
    kept = at + 1;
  }
  return result + text.slice(kept, end);
}

function* linesOf(windows: Iterable<Window>): Generator<DisplayedLine> {
  let line: DisplayedLine | undefined;
  for (const window of windows) {
    const { shown, chunks } = window;
    const indexOf = (origin: number): number => {
      const index = origin < window.output.length ? shown.origins.findIndex((each) => each >= origin) : -1;
      return index < 0 ? shown.text.length : index;
    };
    const last = indexOf(window.to);
    let chunk = 0;
    for (let start = indexOf(window.from); start < last;) {
      while ((chunks[chunk + 1]?.start ?? Infinity) <= shown.origins[start]!) chunk++;
      const newline = shown.text.indexOf('\n', start);
      const end = newline < 0 ? last : Math.min(newline, last);
      line ??= { atUs: chunks[chunk]!.atUs, text: '' as Redacted };
      line.text = (line.text + maskedText(window, start, end)) as Redacted;
      if (end < last || line.text.length > MAX_LINE) {
        yield line;
        line = undefined;
      }
      start = end + 1;
    }
  }
  if (line) yield line;
}

function* byTime<Item extends { atUs: number }>(first: Iterable<Item>, second: Iterator<Item>): Generator<Item> {
  let other = second.next();
  for (const item of first) {
    for (; !other.done && other.value.atUs < item.atUs; other = second.next()) yield other.value;
    yield item;
  }
  for (; !other.done; other = second.next()) yield other.value;
}

/**
 * A session's output, and never its input. stdout and stderr are read apart: otherwise curl's progress meter would
 * overwrite the page that it fetched, or split a secret in two.
 */
export class Display {
  readonly #stdout: OutputStream;
  readonly #stderr: OutputStream;

  constructor(
    private readonly session: Session,
    redactor: Redactor,
  ) {
    this.#stdout = new OutputStream(session, 'output', redactor);
    this.#stderr = new OutputStream(session, 'error', redactor);
  }

  /** What has been recorded since the last call. */
  events(live = false): Generator<DisplayEvent> {
    return this.#merged(eventsOf, live);
  }

  lines(): Generator<DisplayedLine> {
    return this.#merged(linesOf, false);
  }

  #merged<Item extends { atUs: number }>(read: (windows: Iterable<Window>) => Generator<Item>, live: boolean) {
    const hasMarks = statSync(join(this.session.folder, FILES.marks), { throwIfNoEntry: false })?.size;
    const stdout = read(this.#stdout.windows(live));
    return hasMarks ? byTime(stdout, read(this.#stderr.windows(live))) : stdout;
  }
}
