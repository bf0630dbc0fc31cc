import { clock } from '../../../base/clock.js';
import type { WitnessStatus } from '../spool/status.js';
import type { Moment } from './serials.js';

const MAX_AWAITED = 1024;

export const moment = (): Moment => ({ us: clock.monotonicUs(), ms: clock.wallMs() });

export interface Marker {
  sent: Moment;
  /** The witness's status, and the count of records read, just before it was sent. */
  witness: WitnessStatus;
  queuedBefore: number;
  /** The host pid of its first exec, by which its accounting record is known. */
  pid?: number;
}

export interface ArrivedMarker extends Marker {
  pid: number;
  arrivedUs: number;
  queuedAfter: number;
}

/**
 * The markers that the sidecar sends through audit and accounting. Each is two failed execs, `a` and `b`. The kernel
 * audits an exit just before it accounts it, so every exit that is accounted before `a`'s own has been audited before
 * `b`.
 */
export class Markers {
  /** Those that have come through and are not yet settled, oldest first. */
  readonly arrived: ArrivedMarker[] = [];
  last?: Marker;
  private readonly awaited = new Map<number, Marker>();
  /** Those that have not come, though a later one has. */
  private readonly overtaken = new Map<number, { marker: Marker; noticed: Moment }>();
  private count = 0;

  constructor(private readonly exec: (nonce: string) => void) {}

  get areAwaited(): boolean {
    return this.awaited.size > 0;
  }

  get missingSinceUs(): number {
    return this.overtaken.values().next().value?.noticed.us ?? Infinity;
  }

  send(witness: WitnessStatus, queuedBefore: number): void {
    this.last = { sent: moment(), witness, queuedBefore };
    if (this.awaited.set(++this.count, this.last).size > MAX_AWAITED) this.awaited.delete(this.count - MAX_AWAITED);
    for (const half of ['a', 'b']) this.exec(`${this.count}${half}`);
  }

  receive(nonce: string, pid: number, now: Moment, queuedAfter: number): void {
    const number = parseInt(nonce);
    const marker = this.awaited.get(number) ?? this.overtaken.get(number)?.marker;
    if (marker && nonce.endsWith('a')) marker.pid = pid;
    if (marker?.pid === undefined || !nonce.endsWith('b') || this.overtaken.delete(number)) return;
    for (const [earlier, missing] of this.awaited) {
      if (earlier > number) break;
      this.awaited.delete(earlier);
      if (earlier < number) this.overtaken.set(earlier, { marker: missing, noticed: now });
    }
    this.arrived.push({ ...marker, pid: marker.pid, arrivedUs: now.us, queuedAfter });
    if (this.arrived.length > MAX_AWAITED) this.arrived.shift();
  }

  /**
   * Stops waiting for those that were overtaken by `untilUs`, and returns when the last of them was. One that was sent
   * by `coveredUs` does not count, since a gap covers it already.
   */
  expire(untilUs: number, coveredUs: number): number | undefined {
    let toMs: number | undefined;
    for (const [number, { marker, noticed }] of this.overtaken) {
      const isCovered = marker.sent.us <= coveredUs;
      if (isCovered || noticed.us <= untilUs) this.overtaken.delete(number);
      if (!isCovered && noticed.us <= untilUs) toMs = noticed.ms;
    }
    return toMs;
  }
}
