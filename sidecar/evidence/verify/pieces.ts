// Each gap as an interval, with its cause.
import { firstIndex } from '../../base/sorted.js';
import type { SourceName } from '../layout.js';
import { lastOf, startOf, type Session } from '../session.js';
import type { Finding } from './findings.js';
import { causeOf, ENDINGS, OUTAGES } from './reasons.js';

/** The sources report one fault at slightly different times. */
export const SLACK_MS = 1000;

/** Epoch milliseconds. */
export interface Timed {
  start: number;
  end: number;
  /** Nothing says when it ended, so `end` is only the last that is known of it. */
  isOpen?: boolean;
  /** It may have begun well after `start`, which is only the last time at which all was known to be well. */
  isLoose?: boolean;
}

export interface Piece extends Timed {
  reason: string;
  cause: string;
  source: SourceName;
  session?: Session;
  gap?: Finding['gap'];
  /** Of an outage: a time within it, which is the same for all of its gaps. */
  moment: number;
}

export const meet = (a: Timed, b: Timed): boolean => a.start <= b.end + SLACK_MS && b.start <= a.end + SLACK_MS;
export const byStart = (a: Timed, b: Timed): number => a.start - b.start;

/** Gives a search for the first of these, which are in order of their starts, that meets a time. */
export function meetingIn<Each extends Timed>(all: Each[]): (time: Timed) => Each | undefined {
  let latest = -Infinity;
  const ends = all.map(({ end }) => (latest = Math.max(latest, end)));
  return (time) => {
    const first = all[firstIndex(ends, (end) => time.start <= end + SLACK_MS)];
    return first && meet(first, time) ? first : undefined;
  };
}

/** Groups those that overlap, or are no more than `slack` apart. */
export function clustersOf<Each extends Timed>(all: Each[], slack = SLACK_MS): (Timed & { members: Each[] })[] {
  const clusters: (Timed & { members: Each[] })[] = [];
  for (const each of all.toSorted(byStart)) {
    const { start, end, isOpen } = each;
    const last = clusters.at(-1);
    if (!last || start > last.end + slack) clusters.push({ start, end, isOpen, members: [each] });
    else {
      if (end > last.end || (end === last.end && !isOpen)) Object.assign(last, { end, isOpen });
      last.members.push(each);
    }
  }
  return clusters;
}

export function piecesOf(findings: Finding[], channels: Session[][]): Piece[] {
  const places = new Map(
    channels.flatMap((attempts) =>
      attempts.map((each, index) => [each.label, [each, attempts[index + 1], attempts[index - 1]]] as const),
    ),
  );
  const boots = findings.flatMap(({ gap }) => (gap?.reason === 'sidecar-down' ? Date.parse(gap.from) : []));
  const last = channels.flat().reduce((latest, each) => Math.max(latest, lastOf(each)), 0);
  boots.sort((a, b) => a - b);
  return findings.flatMap(({ code, subject, gap }): Piece | [] => {
    const [session, next, previous] = places.get(subject) ?? [];
    if (!gap) {
      if (!session || (code !== 'ENDED_EARLY' && code !== 'UNRECORDED')) return [];
      const [reason, end] = [session.end?.reason ?? 'unrecorded', lastOf(session)];
      const start = code === 'UNRECORDED' ? startOf(session) : end;
      return { reason, cause: causeOf(reason), source: 'terminal', session, start, end, moment: end };
    }
    const { reason, source, from, to, detail } = gap;
    const ending = reason === 'sidecar-down' && /ended by (.+)$/.exec(detail ?? '')?.[1];
    const cause = ending ? (ENDINGS.get(ending) ?? 'stop') : causeOf(reason);
    const start = Date.parse(from);
    // An outage ends each attempt at once: as the recorder stops, or as it starts again after a crash.
    const ended = reason === 'sidecar-away' ? previous : session;
    const moment = ended?.end ? lastOf(ended) : Date.parse(to ?? from);
    const piece = { reason, cause, source, session, gap, start, moment };
    // Accounting stays in doubt long after the recorder is back.
    if (reason === 'sidecar-away' && source === 'pacct') return { ...piece, end: start };
    if (to) return { ...piece, end: Math.max(start, Date.parse(to)) };
    if (next && OUTAGES.includes(cause)) return { ...piece, end: Math.max(start, startOf(next)) };
    const known = session ? lastOf(session) : (boots[firstIndex(boots, (time) => time > start)] ?? last);
    return { ...piece, end: Math.max(start, known), isOpen: true };
  });
}
