import { clock } from '../../sidecar/base/clock.js';
import { randomHex } from '../../sidecar/linux/process.js';
import { PATHS } from '../../sidecar/base/paths.js';
import { replaceFileSync } from '../../sidecar/base/replace-file.js';
import { decideWhileAway } from '../../sidecar/channel/policy/published.js';
import type { Denied } from '../../sidecar/channel/protocol/messages.js';
import type { SessionRequest } from './request.js';

/** Only the sidecar writes the journal. Kali's service hands these files to the sidecar once it is back. */
function leaveForService(denied: Denied): void {
  const path = `${PATHS.denials}/${denied.atMs}-${randomHex(8)}`;
  try {
    replaceFileSync(`${path}.json`, JSON.stringify(denied), 0o600);
  } catch {
    // The disk is full, or root has removed the folder. Audit still has the login.
  }
}

/** Applies the policy to a session that the sidecar does not hold. */
export class PolicyWhileAway {
  /** The mode of the denial that was last left for the service. */
  private notedMode?: string;

  constructor(private readonly request: SessionRequest) {}

  /** What to tell the client, if the session may not run. Each denial is noted once for each absence of the sidecar. */
  refusal(): string | undefined {
    const { sidecar, run, session } = this.request;
    const atMs = clock.wallMs();
    const { runs = true, denial } = decideWhileAway(sidecar.socket, run) ?? {};
    if (denial && denial.mode !== this.notedMode) leaveForService({ type: 'denied', run, session, atMs, ...denial });
    this.notedMode = denial?.mode;
    return runs
      ? undefined
      : `denied: policy requires ${denial!.missing.join(', ')}, and the recorder is not available`;
  }

  sidecarIsBack(): void {
    this.notedMode = undefined;
  }
}
