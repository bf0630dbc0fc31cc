import { join } from 'node:path';
import { plural } from '../../base/amounts.js';
import { readIfFile } from '../files.js';
import { STATE, type Evidence } from '../locate.js';
import { finding, type Finding } from './findings.js';
import type { History } from './history.js';
import type { CheckContext } from './journal.js';
import type { Measure } from './measure.js';
import { checkContent, cutFinding } from './session.js';

/** One copy of a file that no session owns. It has no measure if it has gone since it was listed. */
export interface MeasuredSegment {
  name: string;
  path: string;
  subject: string;
  file: string;
  measure?: Measure;
}

/** No copy may contradict the journal. Copies are taken at different times, so a short one is no finding here. */
export function checkCopies(copies: MeasuredSegment[], history: History): Finding[] {
  return copies.flatMap(({ name, subject, file, measure }) => {
    const final = history.segments.get(name)?.final ? history.segmentDigests.get(name)!.at(-1) : undefined;
    return measure ? checkContent(subject, file, measure, final) : [];
  });
}

/** A source's file is journalled before its next one is begun, so only the newest can be unknown to the journal. */
export function checkAdditions(copies: MeasuredSegment[], history: History, lab: string): Finding[] {
  if (history.forkedAt > -Infinity) return [];
  const sourceOf = (name: string): string => name.split('-')[0]!;
  const newest = new Map([...history.segments.keys()].sort().map((name) => [sourceOf(name), name]));
  return copies
    .filter(
      ({ name, subject }) =>
        subject === lab && !history.segments.has(name) && name < (newest.get(sourceOf(name)) ?? ''),
    )
    .map(({ file }) => finding('FILE_ADDED', lab, 'is not in the journal, although later files are', file));
}

/** In a bundle, the names of the segments that were left out as other runs'. Nothing signs it. */
export const LEFT_OUT_FILE = `${STATE.labs}/left-out.txt`;

export function leftOutOf({ leftOut, runs: [run] }: Evidence): Set<string> {
  const listed = run?.harvested ? readIfFile(join(run.folder, LEFT_OUT_FILE))?.toString().match(/\S+/g) : [];
  return new Set([...(leftOut ?? []), ...(listed ?? [])]);
}

/** The longest copy of each file must hold all that the journal has signed. */
export function* checkCoverage(
  copies: MeasuredSegment[],
  history: History,
  lab: string,
  { harvested, run }: CheckContext,
  leftOut: Set<string>,
): Generator<Finding> {
  const longest = new Map<string, MeasuredSegment>();
  const sizeOf = (copy?: MeasuredSegment): number => copy?.measure?.size ?? -1;
  for (const copy of copies) if (sizeOf(copy) > sizeOf(longest.get(copy.name))) longest.set(copy.name, copy);

  let withheld = 0;
  for (const [name, { file, dropped, run: owner }] of history.segments) {
    const copy = longest.get(name);
    const signed = history.segmentDigests.get(name)!.at(-1)!.size;
    if (dropped || sizeOf(copy) >= signed) continue;
    if (harvested && owner !== undefined && owner !== run) continue;
    if (harvested && owner === undefined && !copy && leftOut.has(name)) withheld++;
    else if (harvested) {
      const message = `${copy ? 'is shorter than in the journal' : 'was never harvested'}: harvest the run again`;
      yield finding('NOT_HARVESTED', lab, message, file);
    } else if (copy) yield cutFinding(lab, copy.file, sizeOf(copy), signed);
    else yield finding('FILE_MISSING', lab, 'is in the journal, but missing', file);
  }
  if (withheld > 0) {
    const why = "which may hold other runs' activity, or this run's";
    yield finding('LEFT_OUT', lab, `the bundle leaves out ${plural(withheld, 'file')} that no run owns, ${why}`);
  }

  const tails = [...longest.values()].flatMap(({ measure }) => (measure && measure.size - measure.covered) || []);
  if (tails.length > 0) {
    const bytes = plural(
      tails.reduce((sum, tail) => sum + tail),
      'byte',
    );
    yield finding(
      'UNSEALED_BYTES',
      lab,
      `the journal has not signed ${bytes} in ${plural(tails.length, 'file')} that no session owns`,
    );
  }
}
