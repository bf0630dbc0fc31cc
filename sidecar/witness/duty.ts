import { codeOf, messageOf } from '../errors.js';
import type { Logger } from '../log.js';
import type { Part } from '../sources/spool/status.js';
import type { Cause } from '../sources/state.js';

/** One kernel facility that the witness runs. An error's code and message become the cause that the sidecar shows. */
export interface Duty<Status extends Part> {
  start(): Promise<void>;
  status(): Status;
  /** Called once a second. False means that the host has changed under it, and it must start again. */
  check(): Promise<boolean>;
  stop(): Promise<void>;
}

/** A host's daemon that is only restarting must get its place back before ours takes it. */
const CHECKS_BEFORE_RETRY = 5;

/** Keeps a duty going, or says why it is not. */
export class Keeper<Status extends Part> {
  private duty?: Duty<Status>;
  private cause?: Cause;
  private checksToWait = 0;

  constructor(
    private readonly create: () => Duty<Status>,
    private readonly log: Logger,
  ) {}

  status(): Status | Part {
    return this.cause || !this.duty ? { epoch: '', cause: this.cause } : this.duty.status();
  }

  async check(): Promise<void> {
    try {
      if (!this.duty && this.checksToWait-- <= 0) {
        await (this.duty = this.create()).start();
        this.cause = undefined;
      } else if (this.duty && !(await this.duty.check())) {
        await this.fail({
          reason: 'host-changed',
          detail: "the host's configuration changed, and the witness is starting again",
        });
      }
    } catch (error) {
      await this.fail({ reason: codeOf(error) ?? 'failed', detail: messageOf(error) });
    }
  }

  async stop(): Promise<void> {
    await this.duty
      ?.stop()
      .catch((error) => this.log.error({ detail: messageOf(error) }, "cannot restore the kernel's state"));
    this.duty = undefined;
  }

  private async fail(cause: Cause): Promise<void> {
    if (cause.reason !== this.cause?.reason) this.log.warn(cause, 'not recording');
    [this.cause, this.checksToWait] = [cause, CHECKS_BEFORE_RETRY];
    await this.stop();
  }
}
