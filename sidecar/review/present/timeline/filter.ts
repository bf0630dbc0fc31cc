import { BlockList, isIP } from 'node:net';
import { posix } from 'node:path';
import { parseDuration } from '../../../options/duration.js';
import { UsageError } from '../../../base/errors.js';
import type { Evidence } from '../../../evidence/locate.js';
import { startOf } from '../../../evidence/session.js';
import type { Selection } from '../../analysis/activity.js';
import { KINDS, sessionsOf, USUAL_KINDS, type Kind, type Row } from '../../analysis/row.js';
import { hasPort } from '../../analysis/targets.js';
import { PathSearch } from './path-search.js';

/** A row must match every option that is given, and any one value of a list. */
export interface Filter {
  sessions?: string[];
  kinds?: string[];
  since?: string;
  until?: string;
  hosts?: string[];
  ports?: string[];
  paths?: string[];
}

type Test = (row: Row) => boolean;

const refuse = (option: string, value: string, remedy: string): never => {
  throw new UsageError('BAD_FILTER', `${option} ${JSON.stringify(value)}: ${remedy}`);
};

const parseKind = (name: string): Kind =>
  KINDS.find((kind) => kind === name) ?? refuse('--kind', name, `use one of ${KINDS.join(', ')}`);

const parsePort = (text: string): number =>
  /^\d{1,5}$/.test(text) && Number(text) <= 65535 ? Number(text) : refuse('--port', text, 'give a number up to 65535');

const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** A time with no zone is UTC, as the timeline prints it. */
export function parseTime(option: string, text: string, start: number): number {
  if (text.startsWith('+')) return start + parseDuration(text.slice(1));
  const [, date, clock = '00:00', zone = 'Z'] = DATE_TIME.exec(text) ?? [];
  const time = Date.parse(`${date}T${clock}${zone}`);
  return date && !Number.isNaN(time)
    ? time
    : refuse(option, text, 'give a time such as 2026-03-01T10:00:00Z, or +90s from the first session');
}

function sessionTest({ sessions }: Evidence, names: string[]): Test {
  const labels = new Set(
    names.flatMap((name) => {
      const found = sessions.filter(
        ({ label, run, session }) => [label, session, `${run}/${session}`].includes(name) || label === `${run}/${name}`,
      );
      return found.length > 0 ? found.map(({ label }) => label) : refuse('--session', name, '`ls` lists the sessions');
    }),
  );
  return (row) => sessionsOf(row).some((label) => labels.has(label));
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');

function hostTest(hosts: string[]): (host: string) => boolean {
  const list = new BlockList();
  for (const host of hosts) {
    const [, address = '', bits] = /^([^/]*)(?:\/(\d+))?$/.exec(host) ?? [];
    const longest = isIP(address) === 4 ? 32 : 128;
    if (!isIP(address) || Number(bits) > longest) {
      refuse('--host', host, 'give an address, or a network such as 10.0.0.0/24: packets carry no names');
    }
    list.addSubnet(address, Number(bits ?? longest), familyOf(address));
  }
  return (host) => list.check(host, familyOf(host));
}

/** A folded row matches only if one and the same target has the host and the port. */
function endpointTest({ hosts, ports }: Filter): Test {
  const isHost = hosts ? hostTest(hosts) : () => true;
  const numbers = ports?.map(parsePort);
  return ({ targets = [], client }) =>
    targets.some(
      (target) =>
        (numbers?.some((port) => hasPort(target, port)) ?? true) &&
        (isHost(target.host) || (client !== undefined && isHost(client))),
    );
}

const parsePath = (path: string): string =>
  path.startsWith('/') ? posix.resolve(path) : refuse('--path', path, 'give an absolute path, as in Kali');

export function selectionOf(evidence: Evidence, filter: Filter): Selection & { search?: PathSearch } {
  const { sessions, since, until, hosts, ports, paths } = filter;
  const start = evidence.sessions.map(startOf).find((time) => time > 0) ?? 0;
  const from = since === undefined ? -Infinity : parseTime('--since', since, start);
  const to = until === undefined ? Infinity : parseTime('--until', until, start);
  const tests: Test[] = [(row) => (row.until ?? row.time) >= from && Math.floor(row.time) <= to];
  if (sessions) tests.push(sessionTest(evidence, sessions));
  if (hosts || ports) tests.push(endpointTest(filter));
  const search = paths && new PathSearch(paths.map(parsePath), evidence);
  if (search) tests.push((row) => search.accepts(row));
  // No flow has a path, so the pcaps need not be read.
  const kinds = filter.kinds?.map(parseKind) ?? (paths ? (['file', 'connection'] as const) : USUAL_KINDS);
  return { kinds, search, accepts: (row) => tests.every((test) => test(row)) };
}
