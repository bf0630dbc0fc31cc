import { clock } from '../../base/clock.js';
import type { SessionName } from '../../evidence/layout.js';
import type { GapLog } from './gap-log.js';
import type { Storage } from './storage.js';

/** Sessions for which the volume had no room at all. One gap counts them, and lasts until the last of them has closed. */
export class Unstored {
  private readonly open = new Set<number>();
  private reason = '';
  private lastClosedMs = -Infinity;

  constructor(
    private readonly gapLog: GapLog,
    private readonly storage: Storage,
  ) {}

  /** `handle` is the number by which the relay knows the session. */
  opened(handle: number, { run }: Pick<SessionName, 'run'>, fromMs: number): void {
    if (this.open.size === 0) this.reason = this.storage.refusal;
    this.open.add(handle);
    this.gapLog.add({ ...this.report, count: 1, run, fromMs, toMs: null });
  }

  closed(handle: number): void {
    if (!this.open.delete(handle)) return;
    this.lastClosedMs = clock.wallMs();
    if (this.open.size === 0) this.gapLog.add({ ...this.report, count: 0 });
  }

  /** Whether a login that the kernel saw then, and no recording claimed, may be one of these. */
  mayInclude(atMs: number): boolean {
    return this.open.size > 0 || atMs <= this.lastClosedMs;
  }

  private get report() {
    const detail = 'nothing of these sessions could be stored';
    return { source: 'terminal', reason: this.reason, unit: 'sessions', detail } as const;
  }
}
