import { sessionsAround, type Evidence, type Session } from '../../evidence/locate.js';
import { Redactor } from './redactor.js';
import { LiveRedactor, TypedSecrets } from './typed.js';

/** A redactor that knows the secrets of this evidence, wherever they appear again. `live` is still being recorded. */
export function redactorFor(evidence: Evidence, live?: Session): Redactor {
  const redactor = live ? new LiveRedactor(live.folder) : new Redactor();
  for (const { folder, opening } of sessionsAround(evidence))
    if (opening?.kind !== 'pipes') new TypedSecrets(folder, redactor).finish();
  return redactor;
}
