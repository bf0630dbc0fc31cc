import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SourceName } from '../../evidence/layout.js';
import { isAbstract, PATHS } from '../../base/paths.js';
import { judge, resolveMode, type DefaultMode, type Override, type Decision } from './modes.js';

/** What a wrapper needs to know to start a session. */
export interface SessionTerms {
  loginUid: number;
  closeOnExit: boolean;
}

/** What Kali can read beside the socket, also while the sidecar is down. Only the sidecar can write it. */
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

/** Undefined until a sidecar has run. A file that cannot be read must not break logins. */
export function readPublished(socketPath: string): PublishedLab | undefined {
  try {
    return JSON.parse(readFileSync(publishedPath(socketPath), 'utf8')) as PublishedLab;
  } catch {
    return undefined;
  }
}

/** With no sidecar, a session has no source at all. Undefined where there is no policy. */
export function verdictWhileAway(socketPath: string, run: string, nowMs: number): Decision<SourceName> | undefined {
  const lab = readPublished(socketPath);
  return lab?.require?.length
    ? judge(lab.require, resolveMode(lab.defaultMode, lab.overrides[runKey(run)], nowMs))
    : undefined;
}
