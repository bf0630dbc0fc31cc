import { lstatSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { readIfFile } from '../evidence/files.js';
import { JOURNAL_FILE, PUBLIC_KEY_FILE } from '../evidence/layout.js';
import { unownedCopies, type Evidence } from '../evidence/locate.js';
import { finding, type Finding } from './findings.js';
import { soundHistory, type History } from './history.js';
import { toPem } from './keys.js';
import type { Measurer } from './measure.js';
import type { MeasuredSegment } from './segments.js';

/** How findings name a lab: `volume`, or `<run>/kali-lab/<key>`. */
export const labLabel = ({ runs }: Evidence, lab: string): string =>
  runs[0]?.harvested ? relative(dirname(runs[0].folder), lab) : 'volume';

function identityOf(lab: string): string {
  const stat = lstatSync(join(lab, JOURNAL_FILE), { throwIfNoEntry: false });
  return `${basename(lab)}:${stat?.dev}:${stat?.ino}`;
}

/** Reads labs' journals. Runs that were harvested together link to one file, which is parsed once. */
export class Journals {
  #last?: { identity: string } & ReturnType<typeof soundHistory>;

  read(evidence: Evidence): { history: History; findings: Finding[] } {
    const identity = evidence.labs.map(identityOf).join();
    if (this.#last?.identity !== identity) this.#last = { identity, ...soundHistory(evidence.labs) };
    const { history, ends } = this.#last;
    const findings = evidence.labs.flatMap((lab, index) => {
      const [label, end] = [labLabel(evidence, lab), ends[index]];
      if (!end) return finding('FILE_MISSING', label, 'is missing', JOURNAL_FILE);
      if (end.damage) return finding('BAD_CHAIN', label, end.damage, JOURNAL_FILE);
      if (end.head.seq === 0) return finding('FILE_CUT', label, 'has no entries', JOURNAL_FILE);
      const pem = readIfFile(join(lab, PUBLIC_KEY_FILE))?.toString();
      if (pem === undefined) return finding('FILE_MISSING', label, 'is missing', PUBLIC_KEY_FILE);
      const isKnown = [...history.keys].some((key) => toPem(key) === pem);
      return isKnown ? [] : finding('FILE_CHANGED', label, 'is not a key that signed the journal', PUBLIC_KEY_FILE);
    });
    return { history, findings };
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
