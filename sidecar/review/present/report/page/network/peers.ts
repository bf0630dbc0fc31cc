// Contacts, gathered by peer.
import { addTo } from '../../../../../base/groups.js';
import type { Contact, Contacts, End, Host } from '../../data/network.js';

/** `ends[n]` is this peer's end of `contacts[n]`. */
export type Peer = { address: string; host: Host; contacts: Contact[]; ends: End[] };
/** The hosts that one step tried in vain, and that never answered another. */
export type Sweep = { peers: Peer[] };

const MIN_SWEEP_HOSTS = 16;
const NOTHING_KNOWN: Host = {};

/** IPv4 in its order, and then IPv6 as text. */
const numberOf = (address: string): number =>
  address.includes(':') ? 2 ** 32 : address.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0);

/** The flagged come first, and Kali itself and its resolver last. */
const rankOf = ({ flags, labels }: Host): number => (flags ? 0 : labels ? 2 : 1);

export function peersOf({ hosts }: Contacts, contacts: Contact[]): Peer[] {
  const peers = new Map<string, Peer & { order: number }>();
  for (const contact of contacts)
    for (const end of contact.ends) {
      const address = end[0];
      const known = peers.get(address);
      known?.contacts.push(contact);
      known?.ends.push(end);
      if (known) continue;
      const host = hosts[address] ?? NOTHING_KNOWN;
      const order = rankOf(host) * 2 ** 33 + numberOf(address);
      peers.set(address, { address, host, contacts: [contact], ends: [end], order });
    }
  return [...peers.values()].sort((a, b) => a.order - b.order || (a.address < b.address ? -1 : 1));
}

const isSilent = ({ contacts, ends, host }: Peer): boolean =>
  !host.labels && !host.names && !ends.some((end) => end[2]) && !contacts.some(({ isIncoming }) => isIncoming);

/** A sweep is one step's, whether a scanner or a loop made it. */
export function withSweepsFolded(peers: Peer[]): (Peer | Sweep)[] {
  const silent = new Map<string, Peer[]>();
  const others: Peer[] = [];
  for (const peer of peers) {
    if (isSilent(peer)) addTo(silent, `${peer.contacts[0]!.step} ${peer.host.flags}`, peer);
    else others.push(peer);
  }
  const sweeps = [...silent.values()].flatMap((swept): (Peer | Sweep)[] =>
    swept.length < MIN_SWEEP_HOSTS ? swept : [{ peers: swept }],
  );
  const rank = (entry: Peer | Sweep): number => rankOf(('peers' in entry ? entry.peers[0]! : entry).host);
  return [...others, ...sweeps].sort((a, b) => rank(a) - rank(b));
}
