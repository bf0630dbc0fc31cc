// The journal's files: the part that is being written, the older parts, and the index that says what each part is
// about.
import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { dropOldest } from '../base/drop-oldest.js';
import { CHAIN_START, scanChain, type Chain } from './chain.js';
import { readChunks } from './readers/chunks.js';
import { Cursor } from './readers/cursor.js';
import { isFile, readIfFile } from './files.js';
import { LAB_FOLDERS, OLDER_JOURNAL } from './layout.js';
import { IndexLine, JournalEntry, PartHeader } from './schema.js';
import { sha256 } from './signature.js';
import type { JournalLine } from './unsettled.js';

/** Enough for the parts of runs that are harvested together, at about 2 MiB of memory each. */
const MAX_CACHED_PARTS = 16;

// Each of these files has a folder of its own, because a harvest can copy only whole folders.
export const indexFile = (chain: string): string => `${OLDER_JOURNAL}/${chain}/index/index.jsonl`;
export const partFile = (chain: string, number: number): string => `${OLDER_JOURNAL}/${chain}/${number}/journal.jsonl`;

export const extendIndex = (hash: string, line: string): string => sha256(hash + line);
/** How the index lists a name. */
export const shortName = (name: string): string => Buffer.from(sha256(name), 'hex').toString('base64url', 0, 6);

/** The segment or unrecorded login that a line is about. Later parts may have more lines about it. */
export function topicOf(line: JournalLine): string | undefined {
  if (line.type === 'segment' || line.type === 'dropped') return basename(line.file);
  return 'attempt' in line && line.run === LAB_FOLDERS.unrecorded ? line.id : undefined;
}

export const runsOf = (line: JournalLine): string[] =>
  line.type === 'gap' ? (line.runs ?? []) : 'run' in line && line.run ? [line.run] : [];

/** Which chain a journal file belongs to, and which part of it the file is. Nothing here has been verified. */
export function placeOf(path: string): { chain: string; number: number } | undefined {
  const line = new Cursor(path).line();
  if (line === undefined) return undefined;
  try {
    return PartHeader.parse(JSON.parse(line));
  } catch {
    return { chain: sha256(line).slice(0, 16), number: 0 };
  }
}

export const scanJournal = (
  path: string,
  onLine: Parameters<typeof scanChain<JournalEntry>>[2],
): ReturnType<typeof scanChain> => scanChain(readChunks(path), JournalEntry, onLine, ({ type }) => type === 'part');

export type Part = Chain<JournalEntry>;

/** A key that all hard links to a file share, and that changes when the file does. */
export function identityOf(path: string): string | undefined {
  if (!isFile(path)) return undefined;
  const { dev, ino, size, mtimeMs } = lstatSync(path);
  return String([dev, ino, size, mtimeMs]);
}

/** Parses each file once, however many harvested runs link to it. */
export class PartCache {
  #parts = new Map<string, Part>();

  /** `find` gives the place of a file that may be in another copy of the journal. */
  constructor(private readonly find = (path: string): string => path) {}

  /** A cache that shares what this one has parsed, and looks for files in another way. */
  finding(find: (path: string) => string): PartCache {
    const cache = new PartCache(find);
    cache.#parts = this.#parts;
    return cache;
  }

  read(wanted: string): Part | undefined {
    const path = this.find(wanted);
    const key = identityOf(path);
    if (!key) return undefined;
    const entries: JournalLine[] = [];
    const part = this.#parts.get(key) ?? { entries, ...scanJournal(path, (line) => entries.push(line)) };
    this.#parts.delete(key);
    this.#parts.set(key, part);
    dropOldest(this.#parts, MAX_CACHED_PARTS);
    return part;
  }
}

/** The index as the header signed it, or nothing if the file lacks that. It may have grown since. */
export function readIndex(lab: string, { chain, number, index }: PartHeader): IndexLine[] | undefined {
  const lines =
    readIfFile(join(lab, indexFile(chain)))
      ?.toString('utf8', 0, index.size)
      .split(/(?<=\n)/) ?? [];
  if (lines.length !== number || lines.reduce(extendIndex, '') !== index.hash) return undefined;
  try {
    return lines.map((line) => IndexLine.parse(JSON.parse(line)));
  } catch {
    return undefined;
  }
}

/** Why an older part does not begin and end where the index says, if it does not. */
export function partDamage(
  { entries: [first], head, torn, damage }: Part,
  index: IndexLine[],
  number: number,
): string | undefined {
  const [start, { end }] = [index[number - 1]?.end ?? CHAIN_START, index[number]!];
  if (damage) return damage;
  if (first?.seq !== start.seq || first.prev !== start.prev) return 'does not follow from the part before it';
  return head.prev === end.prev && torn.length === 0 ? undefined : 'does not end where the next part begins';
}
