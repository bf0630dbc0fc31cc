import { clock } from '../../../base/clock.js';
import type { WitnessStatus } from '../spool/status.js';
import type { Moment } from './serials.js';

const MAX_AWAITED = 1024;

export const moment = (): Moment => ({ us: clock.monotonicUs(), ms: clock.wallMs() });

export interface Canary {
  sent: Moment;
  /** The witness's status, and the count of records read, just before it was sent. */
  witness: WitnessStatus;
  queuedBefore: number;
  /** The host pid of its first marker, by which its accounting record is known. */
  pid?: number;
}

export interface ArrivedCanary extends Canary {
  pid: number;
  arrivedUs: number;
  queuedAfter: number;
}

/**
 * A canary is two markers. An exit is audited just before it is accounted, so all exits that are accounted before the
 * first marker's are audited before the second marker.
 */
export class Canaries {
  /** Those that have come through and prove nothing yet, oldest first. */
  readonly arrived: ArrivedCanary[] = [];
  last?: Canary;
  private readonly awaited = new Map<number, Canary>();
  /** Those that a later one has overtaken. */
  private readonly overtaken = new Map<number, { canary: Canary; noticed: Moment }>();
  private count = 0;

  constructor(private readonly mark: (nonce: string) => void) {}

  get areAwaited(): boolean {
    return this.awaited.size > 0;
  }

  get missingSinceUs(): number {
    return this.overtaken.values().next().value?.noticed.us ?? Infinity;
  }

  send(witness: WitnessStatus, queuedBefore: number): void {
    this.last = { sent: moment(), witness, queuedBefore };
    if (this.awaited.set(++this.count, this.last).size > MAX_AWAITED) this.awaited.delete(this.count - MAX_AWAITED);
    for (const half of ['a', 'b']) this.mark(`${this.count}${half}`);
  }

  receive(nonce: string, pid: number, now: Moment, queuedAfter: number): void {
    const number = parseInt(nonce);
    const canary = this.awaited.get(number) ?? this.overtaken.get(number)?.canary;
    if (canary && nonce.endsWith('a')) canary.pid = pid;
    if (canary?.pid === undefined || !nonce.endsWith('b') || this.overtaken.delete(number)) return;
    for (const [earlier, missing] of this.awaited) {
      if (earlier > number) break;
      this.awaited.delete(earlier);
      if (earlier < number) this.overtaken.set(earlier, { canary: missing, noticed: now });
    }
    this.arrived.push({ ...canary, pid: canary.pid, arrivedUs: now.us, queuedAfter });
    if (this.arrived.length > MAX_AWAITED) this.arrived.shift();
  }

  /** Gives up those that were overtaken by `untilUs`. Returns when that last happened to one sent after `excusedUs`. */
  writeOff(untilUs: number, excusedUs: number): number | undefined {
    let toMs: number | undefined;
    for (const [number, { canary, noticed }] of this.overtaken) {
      const isExcused = canary.sent.us <= excusedUs;
      if (isExcused || noticed.us <= untilUs) this.overtaken.delete(number);
      if (!isExcused && noticed.us <= untilUs) toMs = noticed.ms;
    }
    return toMs;
  }
}
