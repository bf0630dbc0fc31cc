import { readFileSync } from 'node:fs';
import { LAB_FOLDERS } from '../../evidence/layout.js';
import { unownedCopies, type Segment } from '../../evidence/locate.js';
import type { Subject } from '../model/subject.js';

const kindOf = (name: string): string => name.split('-')[0]!;
const startOf = (name: string): number => Number(/\d+/.exec(name)?.[0]);

function holdsOnly({ source, path }: Segment, auditSessions: Set<number | null>): boolean {
  const found = source === 'audit' ? [...readFileSync(path, 'latin1').matchAll(/ ses=(\d+)/g)] : [];
  return found.length > 0 && found.every(([, ses]) => auditSessions.has(Number(ses)));
}

/**
 * The names of the unowned segments that may hold what another run did. The journal says so of those that are one run's.
 * Any other is safe only if it had ended before another run began, or if audit ties all of it to this run's sessions.
 */
export function segmentsOfOthers({ evidence, examination: { history } }: Subject, run: string): Set<string> {
  const others = [...history.sessions.values()].filter(
    (session) => ![run, LAB_FOLDERS.unrecorded].includes(session.run),
  );
  // The parts of the journal that are not here may tell of earlier runs.
  const othersFrom = history.isPartial
    ? -Infinity
    : others.reduce((first, { interval }) => Math.min(first, interval[0]), Infinity);
  const auditSessions = new Set(evidence.sessions.map(({ auditSession }) => auditSession));
  const copies = unownedCopies(evidence);
  // Of the segments that are no run's, one of each kind grows at a time, so each ends as the next begins.
  const lastEarlyStart = new Map<string, number>();
  for (const [name, segment] of history.segments) {
    if (segment.run !== undefined || startOf(name) >= othersFrom) continue;
    lastEarlyStart.set(kindOf(name), Math.max(startOf(name), lastEarlyStart.get(kindOf(name)) ?? 0));
  }
  const isOurs = (copy: Segment): boolean => {
    const owner = history.segments.get(copy.name)?.run;
    const endedEarly = startOf(copy.name) < (lastEarlyStart.get(kindOf(copy.name)) ?? 0);
    return owner === undefined
      ? othersFrom === Infinity || endedEarly || holdsOnly(copy, auditSessions)
      : owner === run;
  };
  return new Set(copies.flatMap((copy) => (isOurs(copy) ? [] : copy.name)));
}
