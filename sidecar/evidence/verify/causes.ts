// One fault leaves a gap in each source, in each session and in the journal. This puts them together again.
import { groupBy } from '../../base/groups.js';
import type { SourceName } from '../layout.js';
import type { Session } from '../session.js';
import type { Finding } from './findings.js';
import { byStart, clustersOf, meetingIn, piecesOf, type Piece, type Timed } from './pieces.js';
import { causeOf, FOLLOWS, OUTAGES } from './reasons.js';

/** A wrapper comes back a little after the recorder does. */
const RECONNECT_MS = 5000;
/** A recorder that is idle writes nothing, so the gap of its crash can begin long before it. */
const MAX_LEAD_MS = 3000;
/** Where no wrapper saw it go, a longer gap than this may be mostly idle time. */
const MAX_RESTART_MS = 10_000;

export interface PacketCount {
  count: number;
  /** If not, there may have been more. */
  isExact: boolean;
}

/** All the gaps that have one cause. */
export interface Caused {
  cause: string;
  /** Each time that it happened, in order. */
  times: Timed[];
  sources: Set<SourceName>;
  sessions: Set<Session>;
  /** Those that were counted. */
  terminalBytes: number;
  unstoredSessions: number;
  packets: PacketCount;
}

/** Each boot writes one of these, for the time since the last one ended. */
const isDowntime = ({ reason, source, session }: Piece): boolean =>
  reason === 'sidecar-down' && source === 'terminal' && !session;

type Incident = Timed & { cause: string; members: Piece[] };

/** The journal says when each outage began. Without it, the sessions' own gaps must do. */
function outagesOf(pieces: Piece[]): Incident[] {
  const downtimes = groupBy(pieces.filter(isDowntime).sort(byStart), ({ start }) => start);
  const outages: (Timed & { members: Piece[] })[] = [...downtimes.values()].map((members) => {
    // Each harvested run has its own copy of the journal, and an early copy may lack the end.
    const { start, end, isOpen } = members.find((each) => !each.isOpen) ?? members[0]!;
    return { start, end, isOpen, members };
  });
  const rest: Piece[] = [];
  const outageAt = meetingIn(outages);
  for (const piece of pieces.filter((each) => !isDowntime(each))) {
    const instant = { start: piece.moment, end: piece.moment };
    // Audit learns that the host restarted only after the boot.
    const outage = outageAt(piece.cause === 'host-down' ? piece : instant);
    (outage?.members ?? rest).push(piece);
  }
  for (const [index, outage] of outages.entries()) {
    const latest = Math.min(outage.end + RECONNECT_MS, outages[index + 1]?.start ?? Infinity);
    for (const { reason, end } of outage.members)
      if (reason === 'sidecar-away' && end <= latest) outage.end = Math.max(outage.end, end);
  }
  const unjournalled = clustersOf(rest.map((piece) => ({ start: piece.moment, end: piece.moment, piece }))).map(
    ({ members }) =>
      clustersOf(
        members.map(({ piece }) => piece),
        Infinity,
      )[0]!,
  );
  return [...outages, ...unjournalled].map((outage) => {
    const { start, end, members } = outage;
    const cause = OUTAGES.find((each) => members.some((piece) => piece.cause === each))!;
    const seen = members.find(({ reason }) => reason === 'sidecar-away');
    const isLong = seen ? seen.start - start > MAX_LEAD_MS : end - start > MAX_RESTART_MS;
    return { ...outage, cause, isLoose: isLong && (cause === 'crash' || cause === 'host-down') };
  });
}

function incidentsOf(pieces: Piece[]): Incident[] {
  const clustered = (some: Piece[]): Incident[] =>
    [...groupBy(some, ({ cause }) => cause)].flatMap(([cause, alike]) =>
      clustersOf(alike).map((cluster) => ({ ...cluster, cause })),
    );
  const others = pieces.filter(({ cause }) => !OUTAGES.includes(cause));
  const incidents = [
    ...outagesOf(pieces.filter(({ cause }) => OUTAGES.includes(cause))),
    ...clustered(others.filter(({ reason }) => !FOLLOWS.has(reason))),
  ];
  const byReason = groupBy(others, ({ reason }) => reason);
  // Accounting follows audit, which may itself follow something else.
  for (const [reason, causes] of [...FOLLOWS].sort(([a], [b]) => Number(a === 'no-audit') - Number(b === 'no-audit'))) {
    const leaders = incidents.filter(({ cause }) => causes.includes(cause) || cause === causeOf(reason)).sort(byStart);
    const alone: Piece[] = [];
    const leaderOf = meetingIn(leaders);
    for (const piece of byReason.get(reason)?.sort(byStart) ?? []) (leaderOf(piece)?.members ?? alone).push(piece);
    for (const incident of clustered(alone)) incidents.push(incident);
  }
  return incidents.sort(byStart);
}

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
const greatest = (counts: number[]): number => counts.reduce((most, count) => Math.max(most, count), 0);

const countOf = (pieces: Piece[], unit: string): number =>
  [...groupBy(pieces, ({ session, start }) => `${session?.label} ${start}`).values()]
    .map((copies) => copies.find(({ gap }) => gap?.unit === unit && gap.source === 'terminal')?.gap?.count)
    .reduce((sum: number, count) => sum + (typeof count === 'number' ? count : 0), 0);

/** The journal and each open session count the same packets, so the greatest of their counts is all that is certain. */
function packetsOf({ members }: Incident): PacketCount {
  const pieces = members.filter(({ gap }) => gap?.unit === 'packets');
  const counted = ({ gap }: Piece): number => (gap!.count === 'unknown' ? 0 : gap!.count);
  // Each harvested run has its own copy of the journal, and an early copy may have a lower count.
  const totals = [...groupBy(pieces, ({ session }) => session).values()].map((own) =>
    sum(
      [...groupBy(own, ({ start, reason }) => `${start} ${reason}`).values()].map((copies) =>
        greatest(copies.map(counted)),
      ),
    ),
  );
  const count = greatest(totals);
  const areFinal = pieces.every(({ gap }) => gap!.count !== 'unknown' && gap!.to !== null);
  return { count, isExact: areFinal && totals.every((total) => total === count) };
}

/** In the order in which they first happened. `channels` has the attempts of each SSH channel. */
export function causesOf(findings: Finding[], channels: Session[][]): Caused[] {
  return [...groupBy(incidentsOf(piecesOf(findings, channels)), ({ cause }) => cause)].map(([cause, incidents]) => {
    const pieces = incidents.flatMap(({ members }) => members);
    const ofSessions = pieces.filter(({ session }) => session);
    const packets = incidents.map(packetsOf);
    return {
      cause,
      times: incidents.map(({ start, end, isOpen, isLoose }) => ({ start, end, isOpen, isLoose })),
      sources: new Set(pieces.map(({ source }) => source)),
      sessions: new Set(ofSessions.map(({ session }) => session!)),
      terminalBytes: countOf(ofSessions, 'bytes'),
      unstoredSessions: countOf(pieces, 'sessions'),
      packets: { count: sum(packets.map(({ count }) => count)), isExact: packets.every(({ isExact }) => isExact) },
    };
  });
}
