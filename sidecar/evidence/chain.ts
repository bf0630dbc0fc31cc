import type { KeyObject } from 'node:crypto';
import type * as z from 'zod';
import { Link } from './schema.js';
import { decodePublicKey, isSignedBy, sha256, signedJson } from './signature.js';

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
  /** Bytes after the last newline: a write that a crash or a copy cut short. */
  torn: Buffer;
  /** Why the chain cannot be trusted, naming the line. */
  damage?: string;
}

function parseLine<Entry>(line: Buffer, schema: z.ZodType<Entry>): (Entry & Link) | undefined {
  try {
    const value: unknown = JSON.parse(line.toString());
    return { ...schema.parse(value), ...Link.parse(value) };
  } catch {
    return undefined;
  }
}

function signs(encodedKey: string | undefined, line: Buffer): boolean {
  try {
    return encodedKey !== undefined && isSignedBy(line, decodePublicKey(encodedKey));
  } catch {
    return false;
  }
}

/**
 * Parses a chain, given in pieces, and checks its links. A line with a `publicKey` names the key from there on. One
 * signature vouches for all the lines before it, so only each key's last line is checked. Whether to trust a key is
 * the caller's matter.
 */
export function scanChain<Entry extends object>(
  pieces: Iterable<Buffer>,
  schema: z.ZodType<Entry>,
  onEntry: (entry: Entry & Link, head: ChainHead) => void,
): Omit<Chain<Entry>, 'entries'> {
  let head = CHAIN_START;
  let torn: Buffer = Buffer.alloc(0);
  let key: string | undefined;
  let last: Buffer | undefined;
  const damaged = (line: number, problem: string) => ({ head, torn, damage: `line ${line} ${problem}` });
  for (const piece of pieces) {
    const bytes = Buffer.concat([torn, piece]);
    const whole = bytes.lastIndexOf(0x0a) + 1;
    torn = bytes.subarray(whole);
    for (let start = 0; start < whole; start += last.length) {
      const line = bytes.subarray(start, bytes.indexOf(0x0a, start) + 1);
      const { seq, prev } = head;
      const entry = parseLine(line, schema);
      if (!entry) return damaged(seq + 1, 'is not a valid entry');
      if (entry.seq !== seq || entry.prev !== prev) return damaged(seq + 1, 'does not follow from the line before it');
      if ('publicKey' in entry && entry.publicKey !== key) {
        if (last && !signs(key, last)) return damaged(seq, 'has a bad signature');
        key = entry.publicKey as string;
      }
      head = headAfter(head, line);
      onEntry(entry, head);
      last = line;
    }
  }
  return !last || signs(key, last) ? { head, torn } : damaged(head.seq, 'has a bad signature');
}

export function readChain<Entry extends object>(bytes: Buffer, schema: z.ZodType<Entry>): Chain<Entry> {
  const entries: Chain<Entry>['entries'] = [];
  return { entries, ...scanChain([bytes], schema, (entry) => entries.push(entry)) };
}
