import type { AuditEvent } from '../../../formats/audit/assemble.js';
import type { Owner } from '../source.js';

/** Told of what the lab's processes do, in the kernel's order. */
export interface KernelListener {
  /** An audited call of this lab, stored or not. */
  call(owner: Owner, event: AuditEvent): void;
  /** A process has been accounted, however it ended. This can come some tenths of a second late. */
  exited(pid: number): void;
  /** Some calls since the last `caughtUp` may never be reported. */
  lost(): void;
}

/** What the packet source needs of the kernel's records, to work out who can own a packet. */
export interface KernelView {
  listen(listener: KernelListener): void;
  /**
   * True once the listener has been given every call that had returned before this one. False if audit cannot prove
   * that.
   */
  caughtUp(): Promise<boolean>;
}
