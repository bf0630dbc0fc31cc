import { dropOlderHalf } from '../../analysis/bounded.js';
import { CONNECT_TO_PACKET_MS } from '../../kinds/flow/socket-table.js';
import type { Hit } from '../rule.js';

const MAX_REMEMBERED = 40_000;

/** A flow that several sessions can own has no step. It adds nothing where the connect of one of them is flagged. */
export class Repeats {
  /** The time of the latest connect that was flagged, by its session, rule and target. */
  private readonly connects = new Map<string, number>();

  /** Give it a connect's hits before those of the flows that follow it. */
  isRepeat({ rule, detail, events }: Hit): boolean {
    const { kind, session, time, candidates = [] } = events[0]!;
    const keyOf = (owner: string | null): string => `${owner} ${rule.id} ${detail!.key}`;
    if (kind === 'connection') dropOlderHalf(this.connects.set(keyOf(session), time), MAX_REMEMBERED);
    const hasConnected = (owner: string): boolean =>
      time - (this.connects.get(keyOf(owner)) ?? -Infinity) <= CONNECT_TO_PACKET_MS;
    return kind === 'flow' && candidates.some(hasConnected);
  }
}
