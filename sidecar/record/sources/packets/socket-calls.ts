import type { Holder } from './holders.js';

const MAX_CALLS = 32_768;

/** An audited listen, or a TCP connect or accept. A connect or accept explains one flow. */
export interface SocketCall {
  holder: Holder;
  atMs: number;
  /** A flow has been matched to it. */
  isMatched: boolean;
  /** Its flow has had a handshake. */
  hadHandshake?: boolean;
  /**
   * Other holders that connected to this peer at the same moment. The flow that is matched to this call may really be
   * one of theirs.
   */
  concurrent?: Holder[];
}

/** Socket calls by peer or port. Only the newest `MAX_CALLS` are kept. */
export class SocketCalls<Key> {
  private readonly lists = new Map<Key, SocketCall[]>();
  private size = 0;

  constructor(private readonly evicted: (call: SocketCall) => void) {}

  get(key: Key): readonly SocketCall[] | undefined {
    return this.lists.get(key);
  }

  add(key: Key, holder: Holder, atMs: number): void {
    const list = this.lists.get(key) ?? [];
    // A program may connect to one peer without end. One of its matched calls says as much as all of them.
    const lastMatched = list.findLastIndex((call) => call.holder === holder && call.isMatched);
    if (lastMatched > 0 && list[lastMatched - 1]!.holder === holder && list[lastMatched - 1]!.isMatched)
      list.splice(lastMatched, 1);
    else this.size++;
    list.push({ holder, atMs, isMatched: false });
    this.lists.set(key, list);
    if (list.length > MAX_CALLS / 32) this.evict(list.splice(0, list.length / 2));
    if (this.size <= MAX_CALLS) return;
    for (const [oldest, calls] of this.lists) {
      if (this.size <= MAX_CALLS / 2) break;
      this.lists.delete(oldest);
      this.evict(calls);
    }
  }

  keep(isKept: (holder: Holder) => boolean): void {
    for (const [key, list] of this.lists) {
      const kept = list.filter(({ holder }) => isKept(holder));
      this.size -= list.length - kept.length;
      if (kept.length > 0) this.lists.set(key, kept);
      else this.lists.delete(key);
    }
  }

  private evict(calls: SocketCall[]): void {
    this.size -= calls.length;
    calls.forEach(this.evicted);
  }
}
