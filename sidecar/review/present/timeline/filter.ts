import { posix } from 'node:path';
import { UsageError } from '../../../base/errors.js';
import type { Session } from '../../../evidence/locate.js';
import { lastOf, startOf } from '../../../evidence/session.js';
import type { Host } from '../../../options/hosts.js';
import { forOption } from '../../../options/parser.js';
import type { PortRange } from '../../../options/ports.js';
import { parseTime } from '../../../options/time.js';
import type { Selection } from '../../analysis/activity.js';
import { PathSearch } from '../../kinds/file/path-search.js';
import { USUAL_KINDS, type KindName, type ReviewEvent } from '../../kinds/list.js';
import { captureRef } from '../../kinds/session/find.js';
import { sessionsOf } from '../../model/event.js';
import { printable } from '../../redact/words.js';
import type { Review } from '../review.js';
import { endpointTest } from './endpoint-filter.js';

/** An event must match every option that is given, and any one value of a list. */
export interface Filter {
  sessions?: string[];
  kinds?: KindName[];
  since?: string;
  until?: string;
  hosts?: Host[];
  ports?: PortRange[];
  paths?: string[];
}

type Test = (event: ReviewEvent) => boolean;

export const BAD_FILTER = 'BAD_FILTER';

const refuse = (option: string, value: string, remedy: string): never => {
  throw new UsageError(BAD_FILTER, `${option} ${JSON.stringify(value)}: ${remedy}`);
};

function timeTest({ subject: { sessions } }: Review, { since, until }: Filter): Test {
  const start = sessions.map(startOf).find((time) => time > 0) ?? 0;
  const end = sessions.reduce((last, session) => Math.max(last, lastOf(session)), start);
  const parse = (option: string, text: string) =>
    forOption(option, (time) => parseTime(time, start, end), BAD_FILTER)(text);
  const from = since === undefined ? -Infinity : parse('--since', since).from;
  const to = until === undefined ? Infinity : parse('--until', until).to;
  if (from > to) refuse('--since', since!, 'it is later than --until');
  return (event) => (event.until ?? event.time) >= from && Math.floor(event.time) <= to;
}

function sessionTest(review: Review, names: string[]): Test {
  const { subject, describer } = review;
  const spellings = (each: Session): string[] => {
    const { label, run, session, folder } = each;
    const printed = [describer.name(label), describer.text(label), captureRef(each), folder];
    return [label, session, `${run}/${session}`, label.slice(label.indexOf('/') + 1), ...printed];
  };
  const known = subject.sessions.map((session) => ({ label: session.label, spelled: spellings(session) }));
  const named = (isSame: (spelling: string) => boolean): string[] =>
    known.flatMap(({ label, spelled }) => (spelled.some(isSame) ? label : []));
  const labels = new Set(
    names.flatMap((given) => {
      const name = given.replace(/\/$/, '');
      // `Scan` and `scan` can be two sessions.
      const exact = named((spelling) => spelling === name);
      const found = exact.length > 0 ? exact : named((spelling) => spelling.toLowerCase() === name.toLowerCase());
      return found.length > 0 ? found : refuse('--session', given, '`ls` lists the sessions');
    }),
  );
  return (event) => [...sessionsOf(event), ...(event.server?.clients ?? [])].some((label) => labels.has(label));
}

function parsePath(given: string): string {
  const path = given.trimStart().replace(/[\r\n]+$/, '');
  if (path.startsWith('?/')) return path;
  return path.startsWith('/') ? posix.resolve(path) : refuse('--path', given, 'give an absolute path, as in Kali');
}

function pathSearchFor({ redactor }: Review, paths: string[]): PathSearch {
  const wanted = paths.flatMap((path) => [...new Set([parsePath(path), parsePath(path.trim())])]);
  const isAsPrinted = wanted.some((path) => /\[REDACTED\]|\\/.test(path));
  const spell = (path: string): string[] => [path, redactor.text(path), printable(redactor.text(path))];
  return new PathSearch(wanted, isAsPrinted ? spell : undefined);
}

export function selectionOf(review: Review, filter: Filter): Selection<ReviewEvent> & { search?: PathSearch } {
  const { sessions, hosts, ports, paths } = filter;
  const tests = [timeTest(review, filter)];
  if (sessions) tests.push(sessionTest(review, sessions));
  const search = paths && pathSearchFor(review, paths);
  if (hosts || ports) tests.push(endpointTest(review, hosts, ports));
  if (search)
    tests.push((event) => (event.kind === 'file' ? search.accepts(event) : 'path' in event && search.has(event.path)));
  // No flow has a path, so the pcaps need not be read.
  const kinds = filter.kinds ?? (paths ? (['file', 'connection'] as const) : USUAL_KINDS);
  return { kinds, search, accepts: (event) => tests.every((test) => test(event)) };
}
