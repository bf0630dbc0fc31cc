// The file that tells Kali about the lab while the sidecar is away. The wrapper reads it, so it is checked without zod.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MAX_ID } from '../../base/kernel-ids.js';
import { isAbstract, PATHS } from '../../base/paths.js';
import { SOURCES, type SourceName } from '../../evidence/layout.js';
import { decide, Override, type Decision } from './decision.js';
import { defaultModeOf, ENFORCE_BY_DEFAULT, type DefaultMode } from './gate.js';

/** What a wrapper needs to know to start a session. */
export interface SessionTerms {
  loginUid: number;
  closeOnExit: boolean;
}

/** What the sidecar writes beside its socket, in a folder that Kali mounts read-only. */
export interface PublishedLab extends SessionTerms {
  require: SourceName[];
  defaultMode: DefaultMode;
  /** By `runKey`. */
  overrides: Record<string, Override>;
}

/** An attached container has no such folder, and so no policy. `attach` leaves the terms here, with the socket's name. */
export const ATTACHED_LAB = `${PATHS.attached}/lab.json`;

export const publishedPath = (socket: string): string =>
  isAbstract(socket) ? ATTACHED_LAB : join(dirname(socket), 'lab.json');

/** A session can look up its own run, and learns no other's id. The wrapper rarely needs crypto, so it loads late. */
export const runKey = (run: string): string =>
  process.getBuiltinModule('crypto').createHash('sha256').update(run).digest('hex');

type Fields = Partial<Record<string, unknown>>;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The fields of a lab.json, not yet checked. A missing or damaged file has none: it must not break logins. */
export function readLabFile(path: string): Fields {
  try {
    const lab: unknown = JSON.parse(readFileSync(path, 'utf8').trim());
    return isObject(lab) ? lab : {};
  } catch {
    return {};
  }
}

/** Undefined until a sidecar has run. */
export function readTerms(socket: string): SessionTerms | undefined {
  const { loginUid, closeOnExit } = readLabFile(publishedPath(socket));
  const isUid = typeof loginUid === 'number' && Number.isInteger(loginUid) && loginUid > 0 && loginUid <= MAX_ID;
  return isUid ? { loginUid, closeOnExit: closeOnExit === true } : undefined;
}

/** The file can only ask for observe. The gate decides again, from what it sees in Kali. */
function readDefaultMode(published: unknown): DefaultMode {
  try {
    return defaultModeOf(isObject(published) && published.mode === 'observe' ? 'personal-observe' : 'standard');
  } catch {
    return ENFORCE_BY_DEFAULT;
  }
}

/** What cannot be understood may have been an enforce override, and so counts as one. */
function readOverride(overrides: unknown, run: string): Override | undefined {
  const entry = isObject(overrides) ? overrides[runKey(run)] : null;
  if (entry === undefined) return undefined;
  return isObject(entry) && entry.mode === 'observe' ? Override.observeUntil(entry.expiresAtMs) : Override.enforce();
}

/** With no sidecar, a session lacks every source that is required. Undefined where none is. */
export function decideWhileAway(socket: string, run: string): Decision | undefined {
  const { require: required, defaultMode, overrides } = readLabFile(publishedPath(socket));
  if (!Array.isArray(required) || required.length === 0) return undefined;
  const known = [...new Set(required)].filter((name): name is SourceName => SOURCES.includes(name));
  return decide(known.length > 0 ? known : [...SOURCES], readDefaultMode(defaultMode), readOverride(overrides, run));
}
