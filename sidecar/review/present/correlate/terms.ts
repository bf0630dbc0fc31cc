import { isId } from '../../../evidence/layout.js';
import type { Opening } from '../../../evidence/schema.js';

/** A name that makes no id is still disclosed, as `other`. */
function named(kind: string, name: string): string {
  const disclosure = `${kind}.${name.toLowerCase().replaceAll(' ', '-')}`;
  return isId(disclosure) ? disclosure : `${kind}.other`;
}

/** What a session's opening says of the terms on which it was recorded. */
export const termsOf = ({ forwarding, closeOnExit, exposed, auditReaders = [] }: Opening): string[] => [
  ...(forwarding ? ['ssh-forwarding-allowed'] : []),
  ...(closeOnExit ? ['closed-on-exit'] : []),
  ...(exposed?.by ?? []).map((name) => named('exposed', name)),
  ...auditReaders.map((name) => named('audit-reader', name)),
];
