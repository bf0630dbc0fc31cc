import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../base/log.js';

/** What `execa(..., { reject: false })` returns. */
export type Child = PromiseLike<{ exitCode?: number; signal?: string; code?: string }> & {
  pid?: number;
  kill(signal: NodeJS.Signals): boolean;
};

export interface ServiceSpec {
  name: string;
  start(): Child;
  /** Called after each exit that `stop` did not ask for. Returning false ends the restarts. */
  onExit?(result: Awaited<Child>): boolean | void;
  /** Asks the child to finish. The default sends it SIGTERM. */
  terminate?(child: Child): void;
  graceMs?: number;
}

const FIRST_DELAY_MS = 50;
const MAX_DELAY_MS = 5000;
/** A child that ran this long had started properly, so its next restart is prompt again. */
const STABLE_AFTER_MS = 1000;
const DEFAULT_GRACE_MS = 2000;

/** Keeps one child running, with backoff between restarts. */
export class Service {
  /** Settles once the child has exited for the last time. */
  readonly finished: Promise<void>;
  private child?: Child;
  private readonly stopping = new AbortController();

  constructor(
    private readonly spec: ServiceSpec,
    private readonly log: Pick<Logger, 'warn'>,
  ) {
    this.finished = this.run();
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** SIGKILL is the only end for a hung child: one that woke up later would act on stale state. */
  killHung(): void {
    if (this.child?.kill('SIGKILL')) this.log.warn({ child: this.spec.name }, 'killed a child that hung');
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    if (this.child && this.spec.terminate) this.spec.terminate(this.child);
    else this.child?.kill('SIGTERM');
    const deadline = setTimeout(() => this.killHung(), this.spec.graceMs ?? DEFAULT_GRACE_MS);
    await this.finished;
    clearTimeout(deadline);
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    for (let delayMs = FIRST_DELAY_MS; !signal.aborted; delayMs = Math.min(delayMs * 2, MAX_DELAY_MS)) {
      const startedAt = performance.now();
      const result = await (this.child = this.spec.start());
      this.child = undefined;
      if (signal.aborted || this.spec.onExit?.(result) === false) return;
      if (performance.now() - startedAt > STABLE_AFTER_MS) delayMs = FIRST_DELAY_MS;
      const how = result.signal ?? result.exitCode ?? result.code;
      this.log.warn({ child: this.spec.name, how, delayMs }, 'a child exited; restarting it');
      await sleep(delayMs, undefined, { signal }).catch(() => undefined);
    }
  }
}

/** Settles with the first signal that asks this process to stop. Later ones are ignored, so that it can finish. */
export const stopRequested = (): Promise<NodeJS.Signals> =>
  new Promise((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'] as const) process.on(signal, resolve);
  });
