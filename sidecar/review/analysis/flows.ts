import { formatBytes, plural } from '../../base/amounts.js';
import { pcapFiles } from '../../evidence/session.js';
import { sha256 } from '../../evidence/signature.js';
import { decodePacket, directionOf, type Packet } from '../../formats/packets/decode.js';
import { Attributor, type FlowOwner } from './attribution.js';
import { FlowTable, isSyn, type Flow } from './flow-table.js';
import { Folding, type Group } from './folding.js';
import type { Problems } from './gaps.js';
import { mergeCaptures } from './packets.js';
import { UNTIED, type Emit, type Row, type Target } from './row.js';
import type { Scope } from './scope.js';
import type { SocketUse } from './sockets.js';
import { describeTargets, endpoint, listSome, singleTarget } from './targets.js';

type OwnedFlow = Flow<FlowOwner>;

/** Any exchange needs ARP or neighbour discovery. Asking for this many hosts is a sweep. */
const MIN_SWEEP_HOSTS = 8;
const ICMP6_HOUSEKEEPING = { first: 130, last: 143 };
const MAX_PROBE_DATAGRAMS = 6;
const MIN_SCAN_TARGETS = 3;

const isHousekeeping = ({ protocol, opening }: OwnedFlow): boolean =>
  protocol === 'arp' ||
  (protocol === 'icmp' && opening >= ICMP6_HOUSEKEEPING.first && opening <= ICMP6_HOUSEKEEPING.last);

/** Whether it only asked if something is there. A scanned server may send its banner before the scanner hangs up. */
const isProbe = ({ protocol, sentBytes, answered, packets }: OwnedFlow): boolean =>
  protocol === 'tcp' ? sentBytes === 0 : protocol !== 'udp' || !answered || packets <= MAX_PROBE_DATAGRAMS;

/** Of Kali's own sshd only the start and end of each connection are captured. No session that was open made them. */
const isLogin = ({ owner, protocol, answered, sentBytes, receivedBytes }: OwnedFlow): boolean =>
  owner.uninvited === true && protocol === 'tcp' && answered && sentBytes + receivedBytes === 0;

function groupKey(flow: OwnedFlow): string {
  const { attribution, actor } = flow.owner;
  const who = `${attribution.session} ${attribution.basis} ${actor?.pid} ${attribution.candidates}`;
  const what = isHousekeeping(flow) ? 'housekeeping' : isProbe(flow) ? 'probe' : `${flow.host} ${flow.port}`;
  return `${who} ${flow.protocol} ${flow.client} ${what}`;
}

function rowOf(flow: OwnedFlow, text: string, totals: Pick<Row, 'until' | 'count' | 'targets'> & Traffic): Row {
  const { time, protocol, client, clientPort, host, port, owner } = flow;
  return {
    ref: `flow-${Math.round(time * 1000)}-${sha256([protocol, client, clientPort, host, port].join()).slice(0, 8)}`,
    time,
    kind: 'flow',
    source: 'packets',
    ...owner.attribution,
    text: `${owner.uninvited ? 'incoming ' : ''}${protocol} ${text}, ${plural(totals.packets, 'packet')}, ${formatBytes(totals.bytes)}`,
    actor: owner.actor,
    protocol,
    client,
    ...totals,
  };
}

type Traffic = { packets: number; bytes: number };

function singleRow(flow: OwnedFlow): Row {
  const { protocol, host, port, answered, until, packets, bytes } = flow;
  const midStream = protocol === 'tcp' && !isSyn(protocol, flow.opening);
  const state = midStream ? ', with no SYN' : flow.refused ? ', refused' : answered ? '' : ', no answer';
  const text = `${endpoint(flow.client, flow.clientPort)} -> ${endpoint(host, port)}${state}`;
  return rowOf(flow, text, { until, count: 1, packets, bytes, targets: singleTarget(host, port, answered) });
}

function describeAnswers(targets: Target[]): string {
  const answers = targets.flatMap(({ host, answered }) => {
    if (answered?.length === 0) return host;
    return (answered ?? []).map((port) => (targets.length === 1 ? `${port}` : endpoint(host, port)));
  });
  return answers.length > 0 ? `answered by ${listSome(answers, ' ')}` : 'none answered';
}

function rowsOf({ first, members, count, until, packets, bytes, targets: set }: Group<OwnedFlow>): Row[] {
  if (isHousekeeping(first) && set.size < MIN_SWEEP_HOSTS) return [];
  if (members) return members.map(singleRow);
  const targets = set.list();
  const route = `${first.client} -> ${describeTargets(targets)}`;
  const text =
    set.size >= MIN_SCAN_TARGETS ? `scan ${route}, ${describeAnswers(targets)}` : `${route}, ${plural(count, 'flow')}`;
  return [rowOf(first, text, { until, count, packets, bytes, targets })];
}

function whyUndecoded(packet: Exclude<Packet, { kind: 'ip' }>): string {
  if (packet.kind === 'unsupported') return `link type ${packet.linkType} is unsupported`;
  return packet.kind === 'malformed' ? 'they are too short for their headers' : 'they are neither IP nor ARP';
}

/** Reads every pcap, and gives a row for each flow, or each run of like flows. */
export function readFlows(scope: Scope, uses: Iterator<SocketUse, undefined>, problems: Problems, emit: Emit): void {
  const attributor = new Attributor(uses, (label) => scope.holdsOnlyItsOwn(label));
  const folding = new Folding<OwnedFlow>((group) => rowsOf(group).forEach(emit));
  const table = new FlowTable<FlowOwner>((flow) => {
    if (isLogin(flow)) flow.owner = { ...flow.owner, attribution: UNTIED };
    folding.add(groupKey(flow), flow);
  });
  const undecoded = new Map<string, { time: number; until: number; count: number }>();
  const captures = [
    ...[...scope.sessions, ...scope.neighbours].map((session) => ({
      session: session.label,
      files: pcapFiles(session.folder),
      onProblem: problems.of('packets', session),
    })),
    ...scope.labCaptures.map((file) => ({ session: undefined, files: [file], onProblem: problems.of('packets') })),
  ];

  for (const { packet: stored, holders } of mergeCaptures(captures)) {
    const { timeUs, length, linkType, bytes } = stored;
    const time = timeUs / 1000;
    const packet = decodePacket(linkType, bytes);
    if (packet.kind === 'ip') {
      const open = (): string[] => holders.flatMap(({ session }) => session ?? []);
      table.add(packet, time, length, () => attributor.ownerOf(packet, directionOf(linkType, bytes), time, open));
    } else if (scope.covers(time)) {
      const why = whyUndecoded(packet);
      const known = undecoded.get(why) ?? { time, count: 0 };
      undecoded.set(why, { time: known.time, until: time, count: known.count + 1 });
    }
  }
  table.flush();
  folding.flush();
  for (const [why, { time, until, count }] of undecoded) {
    problems.note(
      { source: 'packets', time, until, error: 'undecoded' },
      `${plural(count, 'packet')} left out: ${why}`,
    );
  }
}
