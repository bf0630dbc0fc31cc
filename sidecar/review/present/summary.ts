import { plural } from '../../base/amounts.js';
import { sessionFolder } from '../../evidence/layout.js';
import type { Evidence, Session } from '../../evidence/locate.js';
import { endedCleanly, readCommand } from '../../evidence/session.js';
import { sha256 } from '../../evidence/signature.js';
import type { Exit } from '../analysis/row.js';
import type { Redactor } from '../redact/redactor.js';

/** A session's name may be too long for an id, or look like a secret. This is neither. */
export const captureRef = (session: Session): string =>
  `capture-${sha256(`${sessionFolder(session)} ${session.opening?.id}`).slice(0, 16)}`;

export function commandOf(session: Session, redactor: Redactor): string {
  if (!session.opening || session.opening.kind === 'unrecorded') return '(unknown)';
  const command = readCommand(session);
  return command === null ? '(interactive shell)' : redactor.text(command);
}

export const exitOf = ({ end }: Session): Exit | undefined =>
  end && (end.code !== null || end.signal !== null) ? { code: end.code, signal: end.signal } : undefined;

/** `complete`, or what keeps it from being so. This is the session's own word: `verify` checks it. */
export function stateOf(session: Session): string {
  const { unreadable: problem, seal, gapCount, end } = session;
  if (problem) return 'unreadable';
  if (!seal) return 'open';
  if (!endedCleanly(session)) return end!.reason;
  return gapCount > 0 ? plural(gapCount, 'gap') : 'complete';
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
