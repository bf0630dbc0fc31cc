// The lines of `pty/timing`, which is script(1)'s advanced format, and of `pty/marks`.

/** `delayUs` counts from the entry before. `other` is a header, or a signal that is no resize. */
export type TimingEntry =
  | { kind: 'input' | 'output'; delayUs: number; length: number }
  | { kind: 'resize'; delayUs: number; cols: number; rows: number }
  | { kind: 'other'; delayUs: number };

/** Says that the typescript's bytes at `offset` were stderr's, or were typed at a prompt whose echo was off. */
export interface Mark {
  kind: 'error' | 'hidden-input';
  offset: number;
  length: number;
}

const ENTRY = /^([HIOS]) (\d+)\.(\d{6}) (?:(\d+)|SIGWINCH ROWS=(\d+) COLS=(\d+)|[A-Z].*)$/s;
const MARK = /^([EH]) (\d+) (\d+)$/;

/** Undefined for a line that is no entry. */
export function parseTiming(line: string): TimingEntry | undefined {
  const [, type, seconds, micros, length, rows, cols] = ENTRY.exec(line) ?? [];
  const isData = type === 'I' || type === 'O';
  if (!type || isData !== (length !== undefined)) return undefined;
  const delayUs = Number(seconds) * 1e6 + Number(micros);
  if (isData) return { kind: type === 'I' ? 'input' : 'output', delayUs, length: Number(length) };
  return rows ? { kind: 'resize', delayUs, cols: Number(cols), rows: Number(rows) } : { kind: 'other', delayUs };
}

export function parseMark(line: string): Mark | undefined {
  const [, type, offset, length] = MARK.exec(line) ?? [];
  if (!type) return undefined;
  return { kind: type === 'E' ? 'error' : 'hidden-input', offset: Number(offset), length: Number(length) };
}

/** scriptreplay reads the digits after the point as microseconds, however many there are. */
const seconds = (us: number): string => `${Math.floor(us / 1e6)}.${String(us % 1e6).padStart(6, '0')}`;

export const timingHeader = (name: string, value: string | number): string => `H ${seconds(0)} ${name} ${value}\n`;

export const timingLine = (entry: Exclude<TimingEntry, { kind: 'other' }>): string =>
  entry.kind === 'resize'
    ? `S ${seconds(entry.delayUs)} SIGWINCH ROWS=${entry.rows} COLS=${entry.cols}\n`
    : `${entry.kind === 'input' ? 'I' : 'O'} ${seconds(entry.delayUs)} ${entry.length}\n`;

export const markLine = ({ kind, offset, length }: Mark): string =>
  `${kind === 'error' ? 'E' : 'H'} ${offset} ${length}\n`;
