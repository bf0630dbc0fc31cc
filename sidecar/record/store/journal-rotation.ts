// Ends a part of the journal, and begins the next.
import {
  closeSync,
  constants,
  copyFileSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { ChainHead } from '../../evidence/chain.js';
import { extendIndex, indexFile, partFile, placeOf, runsOf, shortName, topicOf } from '../../evidence/journal-files.js';
import { FILE_MODE, FOLDER_MODE, JOURNAL_FILE } from '../../evidence/layout.js';
import type { IndexLine, PartHeader } from '../../evidence/schema.js';
import type { JournalLine } from '../../evidence/unsettled.js';
import { EvidenceFile, writeWhole } from './file.js';
import { unlessUnsupported } from './syncer.js';

type Span = IndexLine['spans'][number];
const widened = (span: Span | undefined, from: number, to: number): Span => [
  Math.min(span?.[0] ?? from, from),
  Math.max(span?.[1] ?? to, to),
];

/** What one part speaks of, for the index. */
export class PartSummary {
  header?: PartHeader;
  readonly names = new Set<string>();
  private readonly carriedGaps = new Set<string | undefined>();
  private own?: Span;
  /** Of losses that were over before the part began, such as packets that a ring has now dropped. */
  private earlier?: Span;

  take(line: JournalLine): void {
    const at = Date.parse(line.at);
    this.own = widened(this.own, line.type === 'fork' ? 0 : at, at);
    for (const name of [...runsOf(line), topicOf(line)]) if (name) this.names.add(name);
    if (line.type === 'part') {
      this.header = line;
      for (const carried of line.carried) if (carried.type === 'gap') this.carriedGaps.add(carried.id);
    } else if (line.type === 'gap' && !this.carriedGaps.has(line.id)) {
      const [from, to] = [Date.parse(line.from), line.to ? Date.parse(line.to) : at];
      if (to < this.own[0]) this.earlier = widened(this.earlier, from, to);
      else this.own = widened(this.own, from, to);
    }
  }

  indexLine(end: ChainHead): string {
    const spans = [this.own, this.earlier].filter((span) => span !== undefined);
    return `${JSON.stringify({ end, spans, names: [...this.names].map(shortName).join(' ') } satisfies IndexLine)}\n`;
  }
}

function syncNow(path: string, flags = constants.O_RDONLY, write?: (fd: number) => void): void {
  const fd = openSync(path, flags, FILE_MODE);
  try {
    write?.(fd);
    fsyncSync(fd);
  } catch (error) {
    unlessUnsupported(error);
  } finally {
    closeSync(fd);
  }
}

const { O_WRONLY, O_CREAT, O_TRUNC } = constants;

/** Keeps the current part among the older ones. Nothing reads it there until `beginPart` has named it. */
export function keepPart(
  root: string,
  summary: PartSummary,
  end: ChainHead,
): Pick<PartHeader, 'chain' | 'number' | 'index'> {
  const current = join(root, JOURNAL_FILE);
  const { chain, number } = summary.header ?? placeOf(current)!;
  const { size, hash } = summary.header?.index ?? { size: 0, hash: '' };
  const [kept, index] = [join(root, partFile(chain, number)), join(root, indexFile(chain))];
  for (const file of [kept, index]) mkdirSync(dirname(file), { recursive: true, mode: FOLDER_MODE });
  rmSync(kept, { force: true });
  try {
    linkSync(current, kept);
  } catch {
    // Some file systems have no hard links.
    copyFileSync(current, kept);
  }
  const line = summary.indexLine(end);
  syncNow(index, O_WRONLY | O_CREAT, (fd) => writeWhole(fd, [Buffer.from(line)], size));
  const chainFolder = dirname(dirname(kept));
  for (const path of [kept, dirname(kept), dirname(index), chainFolder, dirname(chainFolder), root]) syncNow(path);
  return { chain, number: number + 1, index: { size: size + Buffer.byteLength(line), hash: extendIndex(hash, line) } };
}

/** After a power cut, the journal is the old part or the new one, and whole. */
export function beginPart(root: string, header: Buffer): EvidenceFile {
  const next = join(root, '.journal.part');
  syncNow(next, O_WRONLY | O_CREAT | O_TRUNC, (fd) => writeWhole(fd, [header], 0));
  const file = EvidenceFile.resume(next);
  renameSync(next, (file.path = join(root, JOURNAL_FILE)));
  return file;
}
