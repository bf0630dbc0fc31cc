import { plural } from '../amounts.js';
import { sessionFolder } from '../evidence/layout.js';
import type { Evidence, Session } from '../evidence/locate.js';
import { isComplete } from '../evidence/session.js';
import { sha256 } from '../evidence/signature.js';
import type { Exit } from './activity/row.js';
import type { Redactor } from './redact/redact.js';

export const startOf = ({ opening }: Session): number => (opening ? Date.parse(opening.openedAt) : 0);
export const lastOf = (session: Session): number => (session.lastAt ? Date.parse(session.lastAt) : startOf(session));
export const endOf = (session: Session): number => (session.end ? lastOf(session) : Infinity);

/** A session's name may be too long for an id, or look like a secret. This is neither. */
export const captureRef = (session: Session): string =>
  `capture-${sha256(`${sessionFolder(session)} ${session.opening?.id}`).slice(0, 16)}`;

export function commandOf({ opening }: Session, redactor: Redactor): string {
  if (!opening || opening.kind === 'unrecorded') return '(unknown)';
  return opening.command === null ? '(interactive shell)' : redactor.text(opening.command);
}

export const exitOf = ({ end }: Session): Exit | undefined =>
  end && (end.code !== null || end.signal !== null) ? { code: end.code, signal: end.signal } : undefined;

/** `complete`, or what keeps it from being so. This is the session's own word: `verify` checks it. */
export function stateOf(session: Session): string {
  const { problem, manifest, gaps } = session;
  if (problem) return 'unreadable';
  if (!manifest) return 'open';
  if (isComplete(session)) return 'complete';
  return isComplete({ ...session, manifest: { ...manifest, gaps: [] } })
    ? plural(gaps.length, 'gap')
    : manifest.end.reason;
}

/** Gives each session's name for display: redacted, and without its run where that is the only one. */
export function sessionNamer({ runs }: Evidence, redactor: Redactor): (label: string) => string {
  const prefix = runs.length === 1 ? `${runs[0]!.run}/` : undefined;
  const names = new Map<string, string>();
  return (label) => {
    if (!names.has(label)) {
      names.set(label, redactor.text(prefix && label.startsWith(prefix) ? label.slice(prefix.length) : label));
    }
    return names.get(label)!;
  };
}
