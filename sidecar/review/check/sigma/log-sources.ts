// Our events, with the categories and fields that Sysmon for Linux gives its own.
import type { CommandEvent } from '../../kinds/command/find.js';
import type { ConnectionEvent } from '../../kinds/connection/find.js';
import type { Lookup } from '../../../formats/protocols/exchange.js';
import type { FileEvent } from '../../kinds/file/event.js';
import type { KindName, ReviewEvent } from '../../kinds/list.js';
import { argvOf } from '../../model/call.js';
import type { Actor, CallEvent } from '../../model/event.js';
import type { Program } from '../programs.js';
import { userNames } from './users.js';
import { SharedText, Texts, type Field } from './values.js';

/** What is known of the run so far. */
export interface Surroundings {
  programOf(actor: Actor | undefined): Program | undefined;
  loginUidOf(session: string | null): number | undefined;
  hostNameOf(address: string, time: number): string | undefined;
}

/** Which of an event's paths, targets or lookups is meant. */
export interface Particulars {
  path?: string;
  sourcePath?: string;
  host?: string;
  port?: number;
  lookup?: Lookup;
}

/** One thing that rules are matched against. A file with several paths gives one for each. */
export interface Entry<Event = ReviewEvent> {
  event: Event;
  program: Program | undefined;
  run: Surroundings;
  particulars: Particulars;
}

type Found = string | number | boolean | undefined | string[] | Field;
type Fields<Event> = Record<string, (entry: Entry<Event>) => Found>;

export interface LogSource {
  category: string;
  kind: KindName;
  fields: Fields<never>;
  /** Where a keyword is looked for. */
  keywordFields: string[];
}

export function fieldOf(found: Found): Field {
  if (typeof found !== 'object') return new Texts(found === undefined ? [] : [String(found)]);
  return Array.isArray(found) ? new Texts(found) : found;
}

const imageOf = (program: Program | undefined): Found => program && new Texts(program.paths, program.possiblePaths);
const originalOf = (program: Program | undefined): Found => program && new Texts(program.originalNames, program.names);

const longLines = new WeakMap<Program, Field>();

function lineOf(actor: Actor | undefined, run: Surroundings): Found {
  const command = actor?.command;
  if (!command || 'program' in command) return undefined;
  if ('argv' in command) return command.argv.join(' ');
  const program = run.programOf(actor)!;
  if (!longLines.has(program)) longLines.set(program, new SharedText(() => argvOf(command).join(' ')));
  return longLines.get(program);
}

/** These depend on the program alone. */
export const PROGRAM_FIELDS: Fields<unknown> = {
  Image: ({ program }) => imageOf(program),
  OriginalFileName: ({ program }) => originalOf(program),
};

const PROCESS: Fields<CallEvent> = {
  ...PROGRAM_FIELDS,
  CommandLine: ({ event, run }) => lineOf(event.actor, run),
  CurrentDirectory: ({ program }) => program?.cwd,
  ProcessId: ({ event }) => event.pid ?? event.actor?.pid,
  User: ({ event, program }) => userNames(event.uid ?? program?.uid),
  LogonId: ({ event, run }) => run.loginUidOf(event.session),
};

const CALL: Fields<CallEvent> = { ...PROCESS, Error: ({ event }) => event.error };

const COMMAND: Fields<CommandEvent> = {
  ...CALL,
  CommandLine: ({ event }) => event.argv.join(' '),
  ParentImage: ({ event, run }) => imageOf(run.programOf(event.parent)),
  ParentOriginalFileName: ({ event, run }) => originalOf(run.programOf(event.parent)),
  ParentCommandLine: ({ event, run }) => lineOf(event.parent, run),
  ParentProcessId: ({ event }) => event.ppid,
  ParentUser: ({ event, run }) => userNames(run.programOf(event.parent)?.uid),
};

const FILE: Fields<FileEvent> = {
  ...CALL,
  TargetFilename: ({ particulars }) => particulars.path,
  SourceFilename: ({ particulars, event }) => particulars.sourcePath ?? event.target,
  Action: ({ event }) => event.action,
  Mode: ({ event }) => (event.action === 'chmod' ? event.value : event.setIdMode?.toString(8)),
  Owner: ({ event }) => (event.action === 'chown' ? event.value : undefined),
};

const CONNECTION: Fields<ConnectionEvent> = {
  ...CALL,
  Initiated: ({ event }) => event.action === 'connect',
  DestinationIp: ({ particulars }) => particulars.host,
  DestinationPort: ({ particulars }) => particulars.port,
  DestinationIsIpv6: ({ particulars }) => particulars.host!.includes(':'),
  DestinationHostname: ({ event, particulars, run }) => run.hostNameOf(particulars.host!, event.time),
  SourceIp: ({ event }) => (event.action === 'accept' ? event.client : undefined),
  SourcePort: ({ event }) => (event.action === 'accept' ? event.clientPort : undefined),
};

const LISTEN: Fields<ConnectionEvent> = {
  ...CALL,
  Action: ({ event }) => event.action,
  ListenIp: ({ particulars }) => particulars.host,
  ListenPort: ({ particulars }) => particulars.port,
};

const DNS: Fields<CallEvent> = {
  ...PROCESS,
  QueryName: ({ particulars }) => particulars.lookup!.name,
  QueryType: ({ particulars }) => particulars.lookup!.type,
  QueryStatus: ({ particulars }) => particulars.lookup!.status,
  QueryResults: ({ particulars }) => particulars.lookup!.answers.map(({ value }) => value),
};

const source = (category: string, kind: KindName, fields: Fields<never>, ...own: string[]): [string, LogSource] => [
  category,
  { category, kind, fields, keywordFields: ['Image', 'CommandLine', ...own] },
];

export const LOG_SOURCES = new Map([
  source('process_creation', 'command', COMMAND, 'CurrentDirectory', 'ParentImage', 'ParentCommandLine'),
  ...['file_event', 'file_delete', 'file_rename', 'file_change'].map((category) =>
    source(category, 'file', FILE, 'TargetFilename', 'SourceFilename'),
  ),
  source('network_connection', 'connection', CONNECTION, 'DestinationIp', 'DestinationHostname', 'SourceIp'),
  source('network_listen', 'connection', LISTEN, 'ListenIp'),
  source('dns_query', 'dns', DNS, 'QueryName', 'QueryResults'),
]);
