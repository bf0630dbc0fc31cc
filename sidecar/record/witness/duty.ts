import { CaptureError, codeOf, messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/log.js';
import type { Settings } from '../../options/settings.js';
import type { Part } from '../sources/spool/status.js';
import type { Cause } from '../sources/state.js';

export interface DutyContext {
  settings: Settings;
  log: Logger;
  /** Settles once the status file says what is true now. */
  publish(): Promise<void>;
}

/** The last status of a witness that handed over to this one, or of this one before it was restarted. */
export interface Predecessor<Status> {
  status: Status;
  handedOver: boolean;
}

/** One kernel facility that the witness runs. An error's code and message become the cause that the sidecar shows. */
export interface Duty<Status extends Part> {
  start(predecessor?: Predecessor<Status>): Promise<void>;
  status(): Status;
  /** Called many times a second. It throws if the duty must start again. */
  poll(): void | Promise<void>;
  /** The same, once a second. */
  check(): void | Promise<void>;
  /** Copies the last records, and leaves the kernel as it is for a successor. */
  handOver(): Promise<void>;
  stop(): Promise<void>;
}

export const hostChanged = (): CaptureError =>
  new CaptureError('host-changed', "the host's configuration changed, and the witness is starting again");

export const causeOf = (error: unknown): Cause => ({ reason: codeOf(error) ?? 'failed', detail: messageOf(error) });

const CHECK_MS = 1000;
/** A host's daemon that is only restarting must get its place back before ours takes it. */
const RETRY_MS = 5000;

/** Keeps a duty going, or says why it is not. */
export class Keeper<Status extends Part, D extends Duty<Status> = Duty<Status>> {
  duty?: D;
  private cause?: Cause;
  private dueMs = 0;

  constructor(
    private readonly create: () => D,
    private readonly log: Logger,
  ) {}

  status(): Status | Part {
    return this.cause || !this.duty ? { epoch: '', cause: this.cause } : this.duty.status();
  }

  /** Makes the duty ahead of its start. */
  async prepare<T>(step: (duty: D) => Promise<T>): Promise<T | undefined> {
    return step((this.duty = this.create())).catch(() => this.stop().then(() => undefined));
  }

  async start(predecessor?: Predecessor<Status>): Promise<void> {
    await this.attempt(async () => {
      await (this.duty ??= this.create()).start(predecessor);
      this.cause = undefined;
    });
  }

  async poll(): Promise<void> {
    const { duty } = this;
    const isDue = performance.now() >= this.dueMs;
    if (isDue) this.dueMs = performance.now() + CHECK_MS;
    if (!duty) return isDue ? this.start() : undefined;
    await this.attempt(async () => {
      await duty.poll();
      if (isDue) await duty.check();
    });
  }

  async stop(): Promise<void> {
    await this.duty
      ?.stop()
      .catch((error) => this.log.error({ detail: messageOf(error) }, "cannot restore the kernel's state"));
    this.duty = undefined;
  }

  private async attempt(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (error) {
      const cause = causeOf(error);
      if (cause.reason !== this.cause?.reason) this.log.warn(cause, 'not recording');
      this.cause = cause;
      await this.stop();
      this.dueMs = performance.now() + RETRY_MS;
    }
  }
}
