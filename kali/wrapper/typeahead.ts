import { read, write } from '../../sidecar/linux/descriptors.js';
import * as tty from '../../sidecar/linux/terminal.js';

const LINE_BUFFER = 4096;
/** With more than this waiting, the kernel may be holding input back. A read would let it in, to be echoed as well. */
const NEARLY_FULL = 3500;

/**
 * Turns the outer terminal raw, and returns what it had already taken in and echoed. An EOF is visible only to a
 * read in line mode: the switch turns it into NUL.
 */
export function takeTypeahead(outer: number, modes: tty.Modes): Buffer {
  const eof = tty.eofCharacter(modes);
  const buffer = Buffer.alloc(3 * LINE_BUFFER);
  const isNearlyFull = tty.isLineMode(modes) && tty.unreadInput(outer) > NEARLY_FULL;
  let length = 0;
  while (tty.isLineMode(modes) && !isNearlyFull && length <= NEARLY_FULL) {
    const count = read(outer, buffer.subarray(length), LINE_BUFFER);
    if (count < 0) break;
    length += count;
    if (count === 0 || buffer[length - 1] !== 0x0a) buffer[length++] = eof;
  }
  tty.setModes(outer, tty.rawModes(modes));
  const rest = buffer.subarray(length, length + Math.min(tty.unreadInput(outer), LINE_BUFFER));
  if (rest.length) length += Math.max(read(outer, rest, rest.length), 0);
  if (isNearlyFull) rest.forEach((byte, index) => (rest[index] = byte || eof));
  return buffer.subarray(0, length);
}

/** Feeds typeahead to the inner terminal and takes back its echo, which the client has had from the outer one. */
export function replayTypeahead(typed: Buffer, master: number, slave: number, modes: tty.Modes): Buffer {
  if (typed.length === 0) return typed;
  write(master, typed, typed.length);
  tty.waitForInput(slave);
  // This waits for a batch of input that the kernel is still echoing.
  tty.setModes(slave, modes);
  const echo = Buffer.alloc(2 * typed.length + LINE_BUFFER);
  let length = 0;
  for (let count; (count = read(master, echo.subarray(length), echo.length - length)) > 0;) length += count;
  return echo.subarray(0, length);
}
