import { accountOf, consultExtraUsers, givePlainLoginShell, turnOffPamModules } from './accounts.js';
import type { Edits } from './edits.js';
import { routeThroughWrapper, type Routing } from './sshd-files.js';
import type { SshdCommand } from './sshd-settings.js';

/** Makes every later start or reload of these sshds record its sessions. It is safe to repeat. */
export async function install(edits: Edits, sshds: SshdCommand[], routing: Routing): Promise<void> {
  // This throws for an unknown user, before anything has changed.
  routing.users.forEach(accountOf);
  for (const sshd of sshds) await routeThroughWrapper(edits, sshd, routing);
  givePlainLoginShell(edits, routing.users);
  turnOffPamModules(edits);
  consultExtraUsers(edits);
}
