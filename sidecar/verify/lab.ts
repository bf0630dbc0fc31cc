import { lstatSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { Chain } from '../evidence/chain.js';
import { readJournal } from '../evidence/journal.js';
import { JOURNAL_FILE, PUBLIC_KEY_FILE } from '../evidence/layout.js';
import { unownedCopies, type Evidence } from '../evidence/locate.js';
import type { JournalEntry } from '../evidence/schema.js';
import { readIfFile } from '../evidence/session.js';
import { finding, type Finding } from './findings.js';
import { History } from './history.js';
import { toPem } from './keys.js';
import type { Measurer } from './measure.js';
import type { MeasuredSegment } from './segments.js';

/** How findings name a lab: `volume`, or `<run>/kali-lab/<key>`. */
export const labLabel = ({ runs }: Evidence, lab: string): string =>
  runs[0]?.harvested ? relative(dirname(runs[0].folder), lab) : 'volume';

/** Reads labs' journals. Runs that were harvested together link to one file, which is parsed once. */
export class Journals {
  #last?: { identity: string; chain: Chain<JournalEntry> | undefined };

  /** A damaged journal is reported, and nothing in it is believed. */
  read(evidence: Evidence): { history: History; findings: Finding[] } {
    const history = new History();
    const findings = evidence.labs.flatMap((lab) => {
      const label = labLabel(evidence, lab);
      const chain = this.#chain(lab);
      if (!chain) return finding('FILE_MISSING', label, 'is missing', JOURNAL_FILE);
      if (chain.damage) return finding('BAD_CHAIN', label, chain.damage, JOURNAL_FILE);
      if (chain.entries.length === 0) return finding('FILE_CUT', label, 'has no entries', JOURNAL_FILE);
      history.add(label, chain.entries, chain.torn.length > 0);
      const pem = readIfFile(join(lab, PUBLIC_KEY_FILE))?.toString();
      if (pem === undefined) return finding('FILE_MISSING', label, 'is missing', PUBLIC_KEY_FILE);
      const isKnown = [...history.keys].some((key) => toPem(key) === pem);
      return isKnown ? [] : finding('FILE_CHANGED', label, 'is not a key that signed the journal', PUBLIC_KEY_FILE);
    });
    return { history, findings };
  }

  #chain(lab: string): Chain<JournalEntry> | undefined {
    const stat = lstatSync(join(lab, JOURNAL_FILE), { throwIfNoEntry: false });
    const identity = `${stat?.dev}:${stat?.ino}`;
    if (this.#last?.identity !== identity) this.#last = { identity, chain: readJournal(lab) };
    return this.#last.chain;
  }
}

export async function measureSegments(
  evidence: Evidence,
  history: History,
  measurer: Measurer,
): Promise<MeasuredSegment[]> {
  const labs = evidence.scope === 'session' ? [] : evidence.labs;
  const subjects = new Map(evidence.sessions.map(({ folder, label }) => [folder, label]));
  for (const lab of labs) subjects.set(lab, labLabel(evidence, lab));
  const measured: MeasuredSegment[] = [];
  for (const { name, path } of unownedCopies({ ...evidence, labs })) {
    let [owner, file] = [path, ''];
    while (!subjects.has(owner)) [owner, file] = [dirname(owner), join(basename(owner), file)];
    const measure = await measurer.measure(path, history.segmentDigests.get(name) ?? []);
    measured.push({ name, subject: subjects.get(owner)!, file, measure });
  }
  return measured;
}
