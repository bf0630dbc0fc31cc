// The boot gate: the only way to an observe default. It guards against a setting that was copied by accident.
import { existsSync } from 'node:fs';
import { UsageError } from '../../base/errors.js';
import type { Settings } from '../../options/settings.js';

const MANAGED_VARIABLES = ['KUBERNETES_SERVICE_HOST', 'APTL_CAPTURE_MANAGED'];
const SERVICE_ACCOUNT_MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export type Mode = 'enforce' | 'observe';

/** The mode of a run that has no override. Only its type is exported, so no other file can make one. */
class DefaultMode {
  /** TypeScript takes no object literal, and no copy made with `...`, for a class that has a private member. */
  declare private readonly isFromGate: true;

  constructor(readonly mode: Mode) {
    Object.freeze(this);
  }
}
export type { DefaultMode };

export const ENFORCE_BY_DEFAULT = new DefaultMode('enforce');
const OBSERVE_GRANT = new DefaultMode('observe');

/** There is one grant, so a lookalike from a cast or from JSON counts as enforce. */
export const isObserveGrant = (defaultMode: DefaultMode): boolean => defaultMode === OBSERVE_GRANT;

/** Throws if the profile asks for observe and this process sees a sign of a managed deployment. */
export function defaultModeOf(profile: Settings['profile']): DefaultMode {
  if (profile !== 'personal-observe') return ENFORCE_BY_DEFAULT;
  const signs = [
    ...MANAGED_VARIABLES.filter((name) => process.env[name]),
    ...[SERVICE_ACCOUNT_MOUNT].filter(existsSync),
  ];
  if (signs.length === 0) return OBSERVE_GRANT;
  throw new UsageError(
    'MANAGED_DEPLOYMENT',
    `APTL_CAPTURE_PROFILE=personal-observe is for a personal machine, and this looks managed (${signs.join(', ')}): use the standard profile`,
  );
}
