import { CaptureError, codeOf, messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/log.js';
import type { Settings } from '../../options/settings.js';
import type { FacilityStatus } from '../sources/spool/status.js';
import type { Cause } from '../sources/state.js';

export interface FacilityContext {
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
export interface Facility<Status extends FacilityStatus> {
  start(predecessor?: Predecessor<Status>): Promise<void>;
  status(): Status;
  /** Called many times a second. It throws if the facility must be started again. */
  poll(): void | Promise<void>;
  /** As `poll`, for what costs more. Called once a second. */
  check(): void | Promise<void>;
  /** Copies the last records, and leaves the kernel as it is for a successor. */
  handOver(): Promise<void>;
  stop(): Promise<void>;
}

export const hostChanged = (): CaptureError =>
  new CaptureError('host-changed', "the host's configuration changed, and the witness is starting again");

export const causeOf = (error: unknown): Cause => ({ reason: codeOf(error) ?? 'failed', detail: messageOf(error) });

const CHECK_MS = 1000;
/** Long enough for a host's auditd that is only restarting to register again before ours does. */
const RETRY_MS = 5000;

/** Keeps a facility running, starts it again after a failure, and reports the cause meanwhile. */
export class FacilityRunner<Status extends FacilityStatus, F extends Facility<Status> = Facility<Status>> {
  facility?: F;
  private cause?: Cause;
  private dueMs = 0;

  constructor(
    private readonly create: () => F,
    private readonly log: Logger,
  ) {}

  status(): Status | FacilityStatus {
    return this.cause || !this.facility ? { epoch: '', cause: this.cause } : this.facility.status();
  }

  /** Creates the facility and runs `step` on it, ahead of `start`. After a failure, `start` creates another. */
  async prepare<T>(step: (facility: F) => Promise<T>): Promise<T | undefined> {
    return step((this.facility = this.create())).catch(() => this.stop().then(() => undefined));
  }

  async start(predecessor?: Predecessor<Status>): Promise<void> {
    await this.attempt(async () => {
      await (this.facility ??= this.create()).start(predecessor);
      this.cause = undefined;
    });
  }

  async poll(): Promise<void> {
    const { facility } = this;
    const isDue = performance.now() >= this.dueMs;
    if (isDue) this.dueMs = performance.now() + CHECK_MS;
    if (!facility) return isDue ? this.start() : undefined;
    await this.attempt(async () => {
      await facility.poll();
      if (isDue) await facility.check();
    });
  }

  async stop(): Promise<void> {
    await this.facility
      ?.stop()
      .catch((error) => this.log.error({ detail: messageOf(error) }, "cannot restore the kernel's state"));
    this.facility = undefined;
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
