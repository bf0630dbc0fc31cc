import type { KeyObject } from 'node:crypto';
import type * as z from 'zod';
import { LineSplitter, wholeLinesLength } from '../formats/lines.js';
import { FORMAT_VERSION } from './layout.js';
import { parseWith } from './parse.js';
import { endsBlockWithZero } from './power-cut.js';
import { Link } from './schema.js';
import { isSignedBy, sha256, signedJson } from './signature.js';

/** What the next line must carry. `prev` hashes the whole line before it, newline included. */
export type ChainHead = Pick<Link, 'seq' | 'prev'>;
export const CHAIN_START: ChainHead = { seq: 0, prev: null };

const headAfter = (head: ChainHead, line: Buffer): ChainHead => ({ seq: head.seq + 1, prev: sha256(line) });

export function extendChain(head: ChainHead, at: string, entry: object, key: KeyObject): [Buffer, ChainHead] {
  const line = signedJson({ ...head, at, ...entry }, key);
  return [line, headAfter(head, line)];
}

export interface Chain<Entry> {
  /** The lines before any damage. */
  entries: (Entry & Link)[];
  head: ChainHead;
  /** Bytes after the last whole line: writes that a crash, a power cut or a copy cut short. */
  torn: Buffer;
  /** Why the chain cannot be trusted, naming the line. */
  damage?: string;
  /** The chain goes on in this later format, and was read no further. */
  newer?: number;
}

export function parseLine<Entry extends object>(
  line: Buffer | string,
  schema: z.ZodType<Entry>,
): (Entry & Link) | undefined {
  try {
    const value: unknown = JSON.parse(line.toString());
    return Object.assign(parseWith(schema, value), parseWith(Link, value));
  } catch {
    return undefined;
  }
}

/** The format that a line or a manifest names, if its own key signed it. */
export function signedFormat(bytes: Buffer): number | undefined {
  try {
    const { format, publicKey } = JSON.parse(bytes.toString()) as { format: unknown; publicKey?: string };
    return typeof format === 'number' && isSignedBy(bytes, publicKey) ? format : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Whether one of these later lines shows that the line `seq` had reached the disk. If so, no power cut can explain
 * zeros in it.
 */
const showsSynced = (lines: string, seq: number): boolean =>
  /"type":"(boot|stop)"/.test(lines) || [...lines.matchAll(/"synced":(\d+)/g)].some(([, count]) => Number(count) > seq);

/**
 * Parses a chain, given in pieces, and checks its links. A line with a `publicKey` names the key from there on. One
 * signature vouches for all the lines before it, so only each key's last line is checked. Whether to trust a key is
 * the caller's matter.
 */
export function scanChain<Entry extends object>(
  pieces: Iterable<Buffer>,
  schema: z.ZodType<Entry>,
  onEntry: (entry: Entry & Link, head: ChainHead) => void,
  /** Whether a first line may take up a chain that began in another file. */
  continues?: (first: Entry) => boolean,
): Omit<Chain<Entry>, 'entries'> {
  let head = CHAIN_START;
  let [lines, offset] = [0, 0];
  const splitter = new LineSplitter();
  let key: string | undefined;
  let last: Buffer | undefined;
  /** The rest of the file, from a line in which a power cut left a block of zeros. */
  let fromZeros: Buffer[] | undefined;
  const torn = (): Buffer =>
    fromZeros ? Buffer.concat(fromZeros) : splitter.rest().subarray(wholeLinesLength(splitter.rest()));
  const damaged = (line: number, why: string) => ({ head, torn: torn(), damage: `line ${line} ${why}` });
  const ended = (newer?: number) =>
    !last || isSignedBy(last, key)
      ? { head, torn: torn(), ...(newer && { newer }) }
      : damaged(lines, 'has a bad signature');
  for (const piece of pieces) {
    if (fromZeros?.push(piece)) continue;
    splitter.push(piece);
    for (let line; (line = splitter.lineBytes());) {
      const entry = parseLine(line, schema);
      if (!entry && endsBlockWithZero(line, offset)) {
        fromZeros = [line, splitter.rest()];
        break;
      }
      if (!entry) {
        const format = signedFormat(line) ?? 0;
        return format > FORMAT_VERSION ? ended(format) : damaged(lines + 1, 'is not a valid entry');
      }
      if (!last && continues?.(entry)) head = { seq: entry.seq, prev: entry.prev };
      if (entry.seq !== head.seq || entry.prev !== head.prev)
        return damaged(lines + 1, 'does not follow from the line before it');
      if ('publicKey' in entry && entry.publicKey !== key) {
        if (last && !isSignedBy(last, key)) return damaged(lines, 'has a bad signature');
        key = entry.publicKey as string;
      }
      head = headAfter(head, line);
      onEntry(entry, head);
      [last, lines, offset] = [line, lines + 1, offset + line.length];
    }
  }
  return fromZeros && showsSynced(torn().toString('latin1'), head.seq)
    ? damaged(lines + 1, 'is not a valid entry')
    : ended();
}
