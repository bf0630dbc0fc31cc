// Which files the findings are about, for those who go on to read the evidence.
import { join } from 'node:path';
import { FILES } from '../layout.js';
import type { SessionFacts } from './session-facts.js';
import type { Finding } from './findings.js';
import type { History } from './history.js';
import type { Measure } from './measure.js';
import type { MeasuredSegment } from './segments.js';

export interface AlteredFile {
  size: number;
  /** How many bytes at its start are as they were signed. */
  signed: number;
  /** Whether its final digest was signed, so that nothing should follow. */
  sealed: boolean;
  /** A `good` file is as signed up to `signed`, and was extended past that. A file that was cut is `changed`. */
  state: 'good' | 'changed' | 'added';
}

/** By absolute path. */
export type AlteredFiles = Map<string, AlteredFile>;

const STATES: Partial<Record<Finding['code'], AlteredFile['state']>> = {
  FILE_CHANGED: 'changed',
  FILE_CUT: 'changed',
  FILE_ADDED: 'added',
  FILE_EXTENDED: 'good',
};
/** These discredit the digests, and so every file of the session. */
const BAD_DIGESTS: Finding['code'][] = ['BAD_MANIFEST', 'BAD_CHAIN', 'SEAL_MISMATCH'];

const describe = (state: AlteredFile['state'], sealed: boolean, measure?: Measure | null): AlteredFile => ({
  size: measure?.size ?? 0,
  signed: state === 'good' ? (measure?.covered ?? 0) : 0,
  sealed,
  state,
});

export function noteSessionFiles(altered: AlteredFiles, facts: SessionFacts, findings: Finding[]): void {
  const { folder, files, manifestBytes } = facts;
  const isSealed = manifestBytes !== undefined;
  for (const { code, file } of findings) {
    const state = STATES[code];
    if (state && file)
      altered.set(
        join(folder, file),
        describe(state, state === 'good' || (isSealed && state !== 'added'), files.get(file)),
      );
  }
  if (!findings.some(({ code }) => BAD_DIGESTS.includes(code))) return;
  for (const [file, measure] of files) altered.set(join(folder, file), describe('changed', isSealed, measure));
  if (manifestBytes)
    altered.set(join(folder, FILES.manifest), { ...describe('changed', true), size: manifestBytes.length });
}

export function noteSegments(
  altered: AlteredFiles,
  copies: MeasuredSegment[],
  history: History,
  findings: Finding[],
): void {
  const states = new Map(
    findings.flatMap(({ code, subject, file }) => (STATES[code] ? [[`${subject}/${file}`, STATES[code]]] : [])),
  );
  for (const { name, path, subject, file, measure } of copies) {
    const state = states.get(`${subject}/${file}`);
    if (state) altered.set(path, describe(state, history.segments.get(name)?.final ?? false, measure));
  }
}
