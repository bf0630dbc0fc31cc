import { clock } from '../../base/clock.js';
import type { Logger } from '../../base/log.js';

/** A fault counts as over once it has not been seen for this long. */
const QUIET_US = { write: 1e6, sync: 30e6 };
const CODES: Record<string, string> = {
  'disk-full': 'DISK_FULL',
  'disk-error': 'DISK_ERROR',
  'budget-reached': 'BUDGET_REACHED',
};

interface Fault {
  code: string;
  /** When it was last seen. */
  atUs: number;
}

/** Logs each fault of the volume once, and once more when it is over. */
export class FaultLog {
  /** Set while syncs fail. Its code is the errno's name. */
  failedSync?: Fault;
  private refusing?: Fault;

  constructor(private readonly log: Logger) {}

  writeRefused(reason: string, cause: string | null): void {
    const code = CODES[reason]!;
    const subject = code === 'DISK_FULL' ? 'the disk is full' : 'the volume takes no records';
    if (code !== this.refusing?.code)
      this.log.error({ code, cause }, `${subject}: what is recorded is counted as lost`);
    this.refusing = { code, atUs: clock.monotonicUs() };
  }

  writeAccepted(): void {
    if (!this.refusing || clock.monotonicUs() - this.refusing.atUs < QUIET_US.write) return;
    this.log.info({ code: 'DISK_RECOVERED' }, 'the volume takes records again');
    this.refusing = undefined;
  }

  synced(errno: string | undefined): void {
    const [atUs, known] = [clock.monotonicUs(), this.failedSync];
    if (errno) this.failedSync = { code: errno, atUs };
    else if (known && atUs - known.atUs >= QUIET_US.sync) this.failedSync = undefined;
    if (errno && !known)
      this.log.error({ code: 'SYNC_FAILED', errno }, 'evidence may not have reached the disk: check the disk');
    if (known && !this.failedSync) this.log.info({ code: 'SYNC_RECOVERED' }, 'syncs succeed again');
  }
}
