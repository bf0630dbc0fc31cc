import { existsSync } from 'node:fs';
import type { Settings } from '../../options/settings.js';
import { defaultMode, grantObserve, type DefaultMode } from './modes.js';

const MANAGED_VARIABLES = ['KUBERNETES_SERVICE_HOST', 'APTL_CAPTURE_MANAGED'];
const SERVICE_ACCOUNT_MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The profile supplies the default mode, and nothing else. */
export function defaultModeOf(profile: Settings['profile'], env: NodeJS.ProcessEnv): DefaultMode {
  if (profile === 'standard') return defaultMode();
  const signs = [...MANAGED_VARIABLES.filter((name) => env[name]), ...[SERVICE_ACCOUNT_MOUNT].filter(existsSync)];
  return defaultMode(grantObserve(signs));
}
