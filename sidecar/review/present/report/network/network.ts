import { mergePorts } from '../../../../base/port-ranges.js';
import { withoutRoutePort } from '../../../check/scope/roles.js';
import type { ConnectionEvent } from '../../../kinds/connection/find.js';
import type { PacketEvent } from '../../../kinds/flow/event.js';
import type { ReviewEvent } from '../../../kinds/list.js';
import type { Target } from '../../../model/event.js';
import { code, join, own, plural, shorten, words } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import { isListener, NETWORK_KINDS } from '../../export/involved.js';
import type { Contact, End, NetworkData } from '../data/network.js';
import { BusyTimes } from '../busy.js';
import { effectRowOf } from '../effect-row.js';
import type { EffectReader, Material } from '../material.js';
import { Hosts } from './hosts.js';

/**
 * After `events`, one is kept only if it has a new peer. Each range of ports of each peer in an event is a target, and
 * after `targets` a sweep keeps only the hosts that answered.
 */
const NETWORK_LIMITS = { events: 50_000, withNewPeers: 20_000, targets: 600_000 };
const MAX_TEXT_CHARACTERS = 1000;

type NetworkEvent = ConnectionEvent | PacketEvent;

const isOfNetwork = (event: ReviewEvent): event is NetworkEvent =>
  NETWORK_KINDS.includes(event.kind) && !(event.kind === 'connection' && event.action === 'unix');

/** The peer of what came in is its client, and the ports are Kali's. */
function peersOf(event: NetworkEvent, isIncoming: boolean): Target[] {
  if (!('targets' in event) || isListener(event)) return [];
  const { targets } = event;
  if (!isIncoming || !('client' in event)) return event.kind === 'connection' ? withoutRoutePort(targets) : targets;
  const ports = mergePorts(structuredClone(targets.flatMap((target) => target.ports)));
  const answers = targets.filter(({ answered }) => answered);
  return [{ host: event.client, ports, answered: answers[0] && answers.flatMap(({ answered }) => answered!) }];
}

function contactOf(event: NetworkEvent, material: Material): Omit<Contact, 'ends'> {
  const { describer } = material.review;
  const { text, notes } = effectRowOf(material, event, true);
  const isRefused = event.kind === 'flow' && event.shape.is === 'single' && event.shape.outcome === 'refused';
  return {
    kind: own(event.kind),
    time: Math.floor(event.time),
    until: Math.floor(event.until ?? event.time),
    text: shorten(text, MAX_TEXT_CHARACTERS),
    notes: join(notes, '; ') || undefined,
    isShared: ('targets' in event && event.targets.length > 1) || undefined,
    isListener: isListener(event) || undefined,
    protocol: event.kind === 'connection' ? undefined : describer.term(event.protocol),
    count: ('count' in event && event.count) || 1,
    bytes: event.kind === 'flow' ? event.bytes : undefined,
    failure: event.kind === 'connection' ? describer.term(event.error) : isRefused ? own('refused') : undefined,
    isOwnerUnsure: event.candidates && true,
  };
}

const endOf = ({ host, ports, answered }: Target): End =>
  answered ? [code(host), ports, answered] : [code(host), ports];

const weightOf = (peers: Target[]): number => peers.reduce((sum, { ports }) => sum + Math.max(1, ports.length), 0);

/** The first stays, so that the event has a row. */
const withOnlyAnswers = (peers: Target[]): Target[] => peers.filter(({ answered }, index) => answered ?? index === 0);

export class Network {
  private readonly hosts: Hosts;
  private readonly busy = new BusyTimes();
  private readonly contacts: Contact[] = [];
  private readonly leftOut = { events: 0, hosts: 0 };
  private targets = 0;

  constructor(private readonly material: Material) {
    this.hosts = new Hosts(material);
  }

  readerOf(step: Step): EffectReader {
    return { see: (event) => this.take(event, step) };
  }

  finish(): NetworkData {
    for (const login of this.material.steps.logins) this.take(login);
    const { hosts, contacts, leftOut } = this;
    const { blocks, path } = this.material;
    const parts = [
      ...(leftOut.events > 0 ? [plural(leftOut.events, 'event')] : []),
      ...(leftOut.hosts > 0 ? [words`${plural(leftOut.hosts, 'swept host')} that did not answer`] : []),
    ];
    const says = words`This list leaves out ${join(parts, ' and ')}, since there are too many. Its totals are too low.`;
    const command = words`aptl-capture timeline ${path} --kind connection,flow,dns,http,tls --json`;
    return {
      block: blocks.addJson({ contacts: contacts.sort((a, b) => a.time - b.time), ...hosts.data() }),
      count: hosts.size,
      busy: this.busy.write(blocks),
      cap: parts.length > 0 ? { says, command } : undefined,
    };
  }

  private take(event: ReviewEvent, step?: Step): void {
    const { hosts, contacts, leftOut, material } = this;
    hosts.learn(event, step);
    if (!isOfNetwork(event)) return;
    const isIncoming = event.kind === 'connection' ? event.action === 'accept' : hosts.roles.isIncoming(event);
    const peers = peersOf(event, isIncoming);
    // A login lasts as long as the agent stays, and is none of its doing.
    if (step && peers.length > 0)
      this.busy.add(event.time, event.until ?? event.time, event.kind === 'flow' ? event.packets : 1);
    const isNew = peers.some(({ host }) => !hosts.has(host));
    const most = NETWORK_LIMITS.events + (isNew || isListener(event) ? NETWORK_LIMITS.withNewPeers : 0);
    if (contacts.length >= most) return void leftOut.events++;
    const kept = this.targets + weightOf(peers) > NETWORK_LIMITS.targets ? withOnlyAnswers(peers) : peers;
    leftOut.hosts += peers.length - kept.length;
    this.targets += weightOf(kept);
    for (const peer of kept) hosts.add(peer, event, step);
    contacts.push({
      ...contactOf(event, material),
      step: step && material.indexOf(step),
      ends: kept.map(endOf),
      isIncoming: isIncoming || undefined,
    });
  }
}
