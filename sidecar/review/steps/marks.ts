// MCP-red sends `echo "<start>"; COMMAND; echo "<end>:$?"`, and reads what is printed between the two marks.
import { detached } from '../../base/detached.js';
import type { ByteRange } from './text-store.js';

export const MARK_START = '___CMD_';
const ID = String.raw`${MARK_START}\d+_\w{1,32}?___`;
const SERIAL = String.raw`\d+_[0-9a-f]+`;
const SENT_START = new RegExp(String.raw`^echo "(${ID})_START_(${SERIAL})"; `);
const PRINTED = new RegExp(String.raw`(${ID})_(?:START_(${SERIAL})|END_(${SERIAL}):(\d{1,3}))$`);

/** The two marks of one command. */
export interface MarkPair {
  key: string;
  /** What was sent before the command, and after it. */
  prefix: string;
  suffix: string;
}

export interface PrintedMark {
  key: string;
  /** Only an end mark has it. */
  exit: number | undefined;
  /** With its line's end. Output that had none stands before it. */
  range: ByteRange;
  time: number;
}

export function marksIn(line: string): MarkPair | undefined {
  const [prefix, id, serial] = SENT_START.exec(line) ?? [];
  return prefix ? { key: `${id} ${serial}`, prefix, suffix: `; echo "${id}_END_${serial}:$?"` } : undefined;
}

export const withoutMarks = (sent: string, { prefix, suffix }: MarkPair): string =>
  sent.slice(prefix.length, sent.endsWith(suffix) ? -suffix.length : undefined);

/** The mark with which a displayed line ends. */
export function printedMark(text: string, [, end]: ByteRange, time: number): PrintedMark | undefined {
  const match = text.includes(MARK_START) ? PRINTED.exec(text.slice(-160)) : null;
  if (!match) return undefined;
  const [mark, id, startSerial, endSerial, exit] = match;
  const key = detached(`${id} ${startSerial ?? endSerial}`);
  return { key, exit: exit === undefined ? undefined : Number(exit), range: [end - mark.length - 1, end], time };
}
