import type { Holder } from './holders.js';

const MAX_CLAIMS = 32_768;

/** A listen, or a TCP connect or accept, which explains one flow. */
export interface Claim {
  holder: Holder;
  atMs: number;
  isTaken: boolean;
  /** Its flow has had a handshake. */
  isSettled?: boolean;
  /** Others that connected to this peer at the same moment, and whose flow may be the one that takes this claim. */
  rivals?: Holder[];
}

/** Lists by key, which keep only the newest `MAX_CLAIMS` in all. */
export class Claims<Key> {
  private readonly lists = new Map<Key, Claim[]>();
  private size = 0;

  constructor(private readonly evicted: (claim: Claim) => void) {}

  get(key: Key): readonly Claim[] | undefined {
    return this.lists.get(key);
  }

  add(key: Key, holder: Holder, atMs: number): void {
    const list = this.lists.get(key) ?? [];
    // A benchmark connects to one peer without end. One of its old claims says as much as all of them.
    const spent = list.findLastIndex((claim) => claim.holder === holder && claim.isTaken);
    if (spent > 0 && list[spent - 1]!.holder === holder && list[spent - 1]!.isTaken) list.splice(spent, 1);
    else this.size++;
    list.push({ holder, atMs, isTaken: false });
    this.lists.set(key, list);
    if (list.length > MAX_CLAIMS / 32) this.evict(list.splice(0, list.length / 2));
    if (this.size <= MAX_CLAIMS) return;
    for (const [oldest, claims] of this.lists) {
      if (this.size <= MAX_CLAIMS / 2) break;
      this.lists.delete(oldest);
      this.evict(claims);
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

  private evict(claims: Claim[]): void {
    this.size -= claims.length;
    claims.forEach(this.evicted);
  }
}
