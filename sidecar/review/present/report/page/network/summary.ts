// What a row says of a peer, or of all the hosts of a sweep.
import { formatBytes, plural } from '../../../../../base/amounts.js';
import { groupBy } from '../../../../../base/groups.js';
import { mergePorts } from '../../../../../base/port-ranges.js';
import { firstIndex } from '../../../../../base/sorted.js';
import type { Contact, End } from '../../data/network.js';
import type { Peer } from './peers.js';

const MAX_LISTED_PORTS = 12;
const NOUNS: Record<string, string> = { flow: 'flow', dns: 'lookup', http: 'request', tls: 'handshake' };

type Pair = { contact: Contact; end: End };

export type Summary = {
  tried: string[];
  outcomes: { text: string; isAnswered: boolean }[];
  traffic: string[];
  steps: number[];
  isOwnerUnsure: boolean;
};

const merged = (ranges: End[1]): End[1] => mergePorts(ranges.map(([low, high]) => [low, high]));

function portList(ranges: End[1]): string {
  const all = merged(ranges);
  const listed = all.slice(0, MAX_LISTED_PORTS).map(([low, high]) => (low === high ? low : `${low}–${high}`));
  const more = all.slice(MAX_LISTED_PORTS).reduce((sum, [low, high]) => sum + high - low + 1, 0);
  return listed.join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** The ports of each protocol. A call is left out once packets say the same. */
function triedOf(pairs: Pair[]): string {
  const flows = pairs.filter(({ contact }) => contact.kind === 'flow');
  const parts = [...groupBy(flows, ({ contact }) => contact.protocol)].map(
    ([protocol, alike]) => `${protocol} ${portList(alike.flatMap(({ end }) => end[1]))}`,
  );
  const sent = merged(flows.flatMap(({ end }) => end[1]));
  const called = merged(pairs.flatMap(({ contact, end }) => (contact.kind === 'flow' ? [] : end[1])));
  const unsent = called.filter(([low, high]) => {
    const next = sent[firstIndex(sent, ([, to]) => to >= high)];
    return !next || next[0] > low;
  });
  if (unsent.length > 0) parts.push(`port ${portList(unsent)}${flows.length > 0 ? ' (no packet seen)' : ''}`);
  const said = parts.map((part) => part.trim()).join('; ');
  return `${pairs[0]!.contact.isIncoming ? 'in' : 'out'}${said && `: ${said}`}`;
}

function outcomeOf(pairs: Pair[]): Summary['outcomes'][number] {
  const { isIncoming } = pairs[0]!.contact;
  const answers = pairs.filter(({ end }) => end[2]);
  if (answers.length > 0) {
    const ports = portList(answers.flatMap(({ end }) => end[2]!.map((port): [number, number] => [port, port])));
    return { text: `${isIncoming ? 'Kali answered' : 'answered'}${ports && ` on ${ports}`}`, isAnswered: true };
  }
  const failures = [...new Set(pairs.flatMap(({ contact }) => contact.failure ?? []))].join(', ');
  const flows = pairs.filter(({ contact }) => contact.kind === 'flow');
  // Where flows are folded, a refusal is not told from silence.
  const silence = flows.some(({ contact }) => contact.count > 1) ? 'nothing accepted' : 'no answer';
  return { text: failures ? `failed: ${failures}` : flows.length > 0 ? silence : 'no packet seen', isAnswered: false };
}

function trafficOf(contacts: Contact[]): string[] {
  const counts = new Map<string, number>();
  let [bytes, shared] = [0, 0];
  for (const { kind, count, isShared, isIncoming, bytes: more = 0 } of contacts) {
    if (isShared && !isIncoming) shared += Number(kind === 'flow');
    else if (kind in NOUNS) {
      counts.set(kind, (counts.get(kind) ?? 0) + count);
      bytes += more;
    }
  }
  return [
    ...(bytes > 0 ? [formatBytes(bytes)] : []),
    ...[...counts].map(([kind, count]) => plural(count, NOUNS[kind]!)),
    ...(shared > 0 ? [`part of ${plural(shared, 'sweep')}`] : []),
  ];
}

export function summaryOf(peers: Peer[]): Summary {
  const pairs = peers.flatMap(({ contacts, ends }) =>
    contacts.map((contact, index) => ({ contact, end: ends[index]! })),
  );
  const directions = [...groupBy(pairs, ({ contact }) => contact.isIncoming).values()];
  const contacts = [...new Set(pairs.map(({ contact }) => contact))];
  return {
    tried: directions.map(triedOf),
    outcomes: directions.map(outcomeOf),
    traffic: trafficOf(contacts),
    steps: [...new Set(contacts.flatMap(({ step }) => step ?? []))].sort((a, b) => a - b),
    isOwnerUnsure: contacts.some(({ isOwnerUnsure }) => isOwnerUnsure),
  };
}
