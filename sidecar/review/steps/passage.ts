// Most lines of output cannot be a prompt, an echo or a mark, so they are never taken apart.
import type { Line } from './channel.js';
import type { ScreenReader } from './screen.js';

/** Kali's prompt has two lines above it. */
const LINES_BEFORE = 2;

/** The start of the line that is `count` lines above the one at `index`, or `floor` if that is later. */
function startAbove(text: string, index: number, count: number, floor: number): number {
  let start = index + 1;
  for (let left = count; left >= 0 && start > floor; left--)
    start = start > 1 ? text.lastIndexOf('\n', start - 2) + 1 : 0;
  return Math.max(start, floor);
}

/**
 * Gives the reader the first and the last line of a passage, and each line that holds a text which it seeks by then.
 * The two lines before each are given too. All come once, and in order.
 */
export function takeLines(passage: Line, reader: Pick<ScreenReader, 'sought' | 'take'>): void {
  const { text, range, startedAt, time } = passage;
  if (!text.includes('\n')) return reader.take(passage);
  const isAscii = range[1] - range[0] === text.length + 1;
  const bytesOf = (part: string): number => (isAscii ? part.length : Buffer.byteLength(part));
  const places = new Map<string, number>();
  let [at, byte] = [0, range[0]];

  function nextPlace(wanted: string): number {
    let place = places.get(wanted) ?? -1;
    if (place < at) {
      place = text.indexOf(wanted, at);
      places.set(wanted, (place = place < 0 ? text.length : place));
    }
    return place;
  }

  for (let place = 0; at <= text.length; place = Math.min(text.length, ...reader.sought().map(nextPlace))) {
    const start = startAbove(text, place, LINES_BEFORE, at);
    byte += bytesOf(text.slice(at, start));
    for (at = start; at <= place;) {
      const end = text.indexOf('\n', at);
      const line = text.slice(at, end < 0 ? undefined : end);
      reader.take({ text: line, range: [byte, (byte += bytesOf(line) + 1)], startedAt, time });
      at += line.length + 1;
    }
  }
}
