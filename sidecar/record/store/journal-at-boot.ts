import { existsSync } from 'node:fs';
import { CaptureError } from '../../base/errors.js';
import { CHAIN_START, type Chain, type ChainHead } from '../../evidence/chain.js';
import { scanJournal } from '../../evidence/journal-files.js';
import { PartSummary } from './part-summary.js';

/** What a boot finds in the journal's current part. */
export interface JournalAtBoot extends Omit<Chain<never>, 'entries'> {
  /** The time of the last line, and why the sidecar stopped then. */
  last?: { atMs: number; reason: string };
  summary: PartSummary;
  /** The `seq` of each gap's newest line. */
  gapLines: Map<string | undefined, number>;
}

/** `expected` is a head that is known to have reached the disk. A journal that lacks it counts as damaged. */
export function readJournalAtBoot(path: string, expected: ChainHead | null | undefined): JournalAtBoot {
  const [summary, gapLines] = [new PartSummary(), new Map<string | undefined, number>()];
  let last: JournalAtBoot['last'];
  let reachesExpected = !expected;
  const scan = existsSync(path)
    ? scanJournal(path, (line, head) => {
        const stop = line.type === 'stop' ? line : undefined;
        last = { atMs: Date.parse(stop?.since ?? line.at), reason: stop?.reason ?? 'crash' };
        reachesExpected ||= head.prev === expected?.prev || (line.type === 'part' && line.seq >= expected!.seq);
        if (line.type === 'gap') gapLines.set(line.id, line.seq);
        summary.take(line);
      })
    : { head: CHAIN_START, torn: Buffer.alloc(0) };
  if (scan.newer) {
    const remedy = 'upgrade aptl-capture, or give this sidecar a volume of its own';
    throw new CaptureError('NEWER_FORMAT', `${path} goes on in evidence format ${scan.newer}: ${remedy}`);
  }
  const damage =
    scan.damage ?? (reachesExpected ? undefined : `it lacks line ${expected!.seq}, which was written to it`);
  return { ...scan, damage, last, summary, gapLines };
}
