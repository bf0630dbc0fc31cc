import type { Command } from 'commander';
import { parseHosts } from '../options/hosts.js';
import { forListOption, type Parser } from '../options/parser.js';
import { parsePorts } from '../options/ports.js';
import { choiceOf, listOf, splitList } from '../options/words.js';
import { KIND_NAMES, KINDS } from '../review/kinds/list.js';
import { BAD_FILTER, type Filter } from '../review/present/timeline/filter.js';

export type FilterOptions = Pick<Filter, 'since' | 'until'> & {
  session?: Filter['sessions'];
  kind?: Filter['kinds'];
  host?: Filter['hosts'];
  port?: Filter['ports'];
  path?: Filter['paths'];
};

const list = <Item>(option: string, parse: Parser<Item[]>): ((text: string, earlier?: Item[]) => Item[]) =>
  forListOption(option, parse, BAD_FILTER);
const optionalKinds = KIND_NAMES.filter((name) => KINDS[name].isOptional).join(', ');

/** The options that `timeline` and `steps` share. */
export function addFilterOptions(command: Command): Command {
  return command
    .option(
      '--session <ids>',
      'only these sessions, and rows that they are candidates for',
      list('--session', splitList),
    )
    .option(
      '--kind <kinds>',
      `only these of ${KIND_NAMES.join(', ')} (default: all but ${optionalKinds})`,
      list('--kind', listOf(choiceOf(KIND_NAMES))),
    )
    .option('--since <time>', 'from this UTC time, or +DURATION after the first session opened')
    .option('--until <time>', 'up to this time')
    .option(
      '--host <hosts>',
      'connections, flows, lookups, requests and handshakes with these addresses, networks or names',
      list('--host', parseHosts),
    )
    .option(
      '--port <ports>',
      'connections, flows, lookups, requests and handshakes to these ports, or ranges such as 20-25',
      list('--port', parsePorts),
    )
    .option(
      '--path <path>',
      'changes to this file, or under this folder (may be repeated)',
      list('--path', (path) => [path]),
    );
}

export function filterOf<Options extends FilterOptions>(options: Options): Filter & Omit<Options, keyof FilterOptions> {
  const { session, kind, host, port, path, since, until, ...rest } = options;
  return { sessions: session, kinds: kind, hosts: host, ports: port, paths: path, since, until, ...rest };
}
