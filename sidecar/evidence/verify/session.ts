import { basename } from 'node:path';
import { plural } from '../../base/amounts.js';
import { accountFromEvents } from '../account.js';
import { signedFormat } from '../chain.js';
import { FILES, FORMAT_VERSION, isSessionFile, sessionFolder } from '../layout.js';
import { displacedName } from '../runs.js';
import type { Digest, Manifest, Opening } from '../schema.js';
import { CLEAN_ENDS } from '../session.js';
import { twinName } from '../twins.js';
import type { SessionFacts } from './session-facts.js';
import { finding, gapFinding, newerFormat, type Finding } from './findings.js';
import type { Measure } from './measure.js';

/** Whether a file contradicts what was signed. Past a `final` digest, nothing may follow. */
export function checkContent(subject: string, file: string, measure: Measure, final?: Digest): Finding[] {
  if (!measure.matches) return [finding('FILE_CHANGED', subject, 'differs from what was signed', file)];
  if (!final || measure.size <= final.size) return [];
  return [finding('FILE_EXTENDED', subject, `has ${measure.size} bytes, but was sealed with ${final.size}`, file)];
}

export const cutFinding = (subject: string, file: string, size: number, signed: number): Finding =>
  finding('FILE_CUT', subject, `has ${size} of the ${signed} bytes that were signed`, file);

function checkPlace({ label, folder, place }: SessionFacts, opening: Opening): Finding[] {
  const names = [opening.session, displacedName(opening), twinName(opening.session)];
  const holds = `this folder holds the recording of ${sessionFolder(opening)}`;
  if (!place) {
    const usual = opening.attempt === 1 ? names : [`attempt-${opening.attempt}`];
    return usual.includes(basename(folder)) ? [] : [finding('RENAMED', label, `${holds}, as ${basename(folder)}`)];
  }
  const fits = place.run === opening.run && place.attempt === opening.attempt && names.includes(place.session);
  return fits ? [] : [finding('SWAPPED', label, holds)];
}

function* checkFiles({ label, files, digests, manifest, events }: SessionFacts): Generator<Finding> {
  // MCP-red copies over its earlier copies, so a segment that rotation removed may still be here.
  const dropped = new Set(events?.entries.flatMap((event) => (event.type === 'dropped' ? event.file : [])));
  for (const [file, measure] of files) {
    const final = manifest || dropped.has(file) ? digests.get(file)?.at(-1) : undefined;
    const isExpected = manifest ? Object.hasOwn(manifest.files, file) || dropped.has(file) : isSessionFile(file);
    if (!measure) yield finding('FILE_ADDED', label, 'is not a regular file', file);
    else if (!isExpected) yield finding('FILE_ADDED', label, 'is no part of this session', file);
    else if (final && measure.size < final.size && !dropped.has(file)) {
      yield cutFinding(label, file, measure.size, final.size);
    } else yield* checkContent(label, file, measure, final);
  }
  for (const file of Object.keys(manifest?.files ?? {})) {
    if (!files.has(file)) yield finding('FILE_MISSING', label, 'is in the manifest, but missing', file);
  }
}

function* checkEnding(label: string, { end, gaps, openedAt, closedAt }: Manifest): Generator<Finding> {
  if (end.reason === 'unrecorded') {
    yield finding('UNRECORDED', label, `a login from ${openedAt} to ${closedAt} has no terminal recording`);
  } else if (!CLEAN_ENDS.includes(end.reason)) {
    yield finding('ENDED_EARLY', label, `the recording ended before the session did (${end.reason})`);
  }
  for (const gap of gaps) yield gapFinding(label, gap);
}

/** The bytes of a session's files that no manifest or checkpoint reaches. */
export function unsignedBytes({ files, events }: SessionFacts): number {
  const data = [...files].flatMap(([file, measure]) => (file !== FILES.events && measure) || []);
  return data.reduce((sum, { size, covered }) => sum + size - covered, events?.torn.length ?? 0);
}

/** An open session is copied file by file, so each file may be ahead of its checkpoints, behind them, or absent. */
function describeUnsealed(facts: SessionFacts): string {
  const { files, digests, events } = facts;
  const unsigned = unsignedBytes(facts);
  const dropped = (file: string): boolean => events!.entries.some((event) => 'file' in event && event.file === file);
  const behind = [...digests].filter(
    ([file, all]) => (files.get(file)?.size ?? -1) < all.at(-1)!.size && !dropped(file),
  );
  const { checkpoint } = events!;
  return [
    `still open, or copied before its seal: ${checkpoint ? `verified up to ${checkpoint.at}` : 'no checkpoint yet'}`,
    ...(unsigned > 0 ? [`${plural(unsigned, 'byte')} not verified, since nothing signed them`] : []),
    ...behind.map(([file]) => `${file} is behind its last checkpoint`),
  ].join('; ');
}

function* checkUnsealed(facts: SessionFacts): Generator<Finding> {
  const { label, events, hasPendingManifest } = facts;
  if (!events) yield finding('FILE_MISSING', label, `is missing, and so is ${FILES.manifest}`, FILES.events);
  else if (events.damage) yield finding('BAD_CHAIN', label, events.damage, FILES.events);
  else if (events.entries.some(({ type }) => type === 'close') && !hasPendingManifest) {
    yield finding('MANIFEST_REMOVED', label, 'is missing, although the session was sealed', FILES.manifest);
  } else {
    yield finding('UNSEALED', label, describeUnsealed(facts));
    for (const gap of accountFromEvents(events.entries).gaps) yield gapFinding(label, gap);
  }
}

/** What a session's folder proves by itself. Whose key signed it is a separate question. */
export function checkSession(facts: SessionFacts, isSigned: boolean): Finding[] {
  const { label, manifest, manifestBytes, opening } = facts;
  const format = manifestBytes && !manifest && signedFormat(manifestBytes);
  const newer = format && format > FORMAT_VERSION ? format : !manifest && facts.events?.newer;
  if (newer) return [newerFormat(label, newer)];
  if (manifestBytes && !isSigned) {
    const message = manifest ? 'does not match its signature' : 'is not a valid manifest';
    return [finding('BAD_MANIFEST', label, message, FILES.manifest)];
  }
  return [
    ...(opening ? checkPlace(facts, opening) : []),
    ...checkFiles(facts),
    ...(manifest ? checkEnding(label, manifest) : checkUnsealed(facts)),
  ];
}
