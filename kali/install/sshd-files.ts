import { join } from 'node:path';
import { CaptureError } from '../../sidecar/base/errors.js';
import { listFolder } from '../../sidecar/evidence/files.js';
import { WRAPPER } from '../../sidecar/base/paths.js';
import { asWritten, readText, turnedOff, type Edits } from './edits.js';
import { effectiveSettings, parseDirective, type SshdCommand, type SshdSettings } from './sshd-settings.js';

const DROP_IN_FOLDER = '/etc/ssh/sshd_config.d';
const DROP_IN = `${DROP_IN_FOLDER}/00-aptl-capture.conf`;
const ID_VARIABLES = ['APTL_SESSION_ID', 'APTL_RUN_ID', 'APTL_TRACE_ID'];
/** Without exec, the login shell stays as the wrapper's parent and holds the channel open to its owner. */
const FORCE_COMMAND = `exec ${WRAPPER}`;

export interface Routing {
  /** Those who log in. Every user's sessions go through the wrapper, but sshd's settings are checked only for these. */
  users: string[];
  allowForwarding: boolean;
  /** Further `Match` blocks. */
  extra?: string;
}

const dropIn = ({ allowForwarding, extra = '' }: Routing): string => `\
# Sends every SSH channel through aptl-capture's wrapper. aptl-capture writes this file.

# Forwarding never runs ForceCommand. APTL_CAPTURE_ALLOW_FORWARDING leaves this line out.
${allowForwarding ? '' : 'DisableForwarding yes'}

# Clients multiplex their sessions, and may all arrive from one forwarder's address.
MaxSessions 256
MaxStartups 256

UseDNS no
PrintMotd no
PrintLastLog no
PermitUserEnvironment no

# The first Match wins over later ones, and its AcceptEnv replaces the global list.
# Nothing that a session controls may run, or be loaded, before the wrapper.
Match all
  ForceCommand ${FORCE_COMMAND}
  PermitUserRC no
  AcceptEnv ${ID_VARIABLES.join(' ')}
${extra}`;

const acceptsOthers = (value: string): boolean => value.split(/\s+/).some((name) => !ID_VARIABLES.includes(name));

/** The keywords whose values would let a channel around the wrapper. */
export function keywordsInTheWay(settings: SshdSettings, allowForwarding: boolean): string[] {
  const is = (keyword: string, wanted: string): boolean => settings.get(keyword)?.[0]?.toLowerCase() === wanted;
  const checks = {
    ForceCommand: is('forcecommand', FORCE_COMMAND),
    AcceptEnv: !settings.get('acceptenv')?.some(acceptsOthers),
    PermitUserRC: is('permituserrc', 'no'),
    PermitUserEnvironment: is('permituserenvironment', 'no'),
    DisableForwarding: allowForwarding || is('disableforwarding', 'yes'),
  };
  return Object.entries(checks).flatMap(([keyword, holds]) => (holds ? [] : keyword));
}

const otherFiles = ({ configFile }: SshdCommand): string[] => [
  configFile,
  ...listFolder(DROP_IN_FOLDER)
    .map(({ name }) => join(DROP_IN_FOLDER, name))
    .filter((path) => path.endsWith('.conf') && path !== DROP_IN),
];

/** The container's own ForceCommands, also those that are turned off now. */
export const otherForceCommands = (sshd: SshdCommand): string[] =>
  otherFiles(sshd)
    .flatMap((path) => readText(path)?.split('\n') ?? [])
    .flatMap((line) => parseDirective(asWritten(line)) ?? [])
    .flatMap(({ keyword, value }) => (keyword === 'forcecommand' && value.toLowerCase() !== 'none' ? value : []));

function turnOff(
  edits: Edits,
  sshd: SshdCommand,
  chosen: (keyword: string, value: string, underMatch: boolean) => boolean,
): void {
  for (const path of otherFiles(sshd)) {
    let underMatch = false;
    edits.changeLines(path, (line) => {
      const { keyword = '', value = '' } = parseDirective(line) ?? {};
      underMatch ||= keyword === 'match';
      return chosen(keyword, value, underMatch) ? turnedOff(line) : line;
    });
  }
}

/** Puts the wrapper ahead of any other ForceCommand. It touches the container's own files only if a drop-in is not enough. */
export async function routeThroughWrapper(edits: Edits, sshd: SshdCommand, routing: Routing): Promise<void> {
  const inTheWay = async (): Promise<string[]> => {
    const all = await Promise.all(routing.users.map((user) => effectiveSettings(sshd, user)));
    return [...new Set(all.flatMap((settings) => keywordsInTheWay(settings, routing.allowForwarding)))];
  };
  edits.putFile(DROP_IN, dropIn(routing));
  // The AcceptEnv lines of all Match blocks add up, and `sshd -T` shows only those of one client's address.
  turnOff(edits, sshd, (keyword, value, underMatch) => underMatch && keyword === 'acceptenv' && acceptsOthers(value));
  if ((await inTheWay()).length === 0) return;
  edits.addFirstLine(sshd.configFile, `Include ${DROP_IN}`);
  const stillInTheWay = (await inTheWay()).map((keyword) => keyword.toLowerCase());
  if (stillInTheWay.length === 0) return;
  // Before 8.4, sshd ignores a Match in an included file.
  turnOff(edits, sshd, (keyword) => stillInTheWay.includes(keyword));
  const left = await inTheWay();
  if (left.length === 0) return;
  throw new CaptureError(
    'SSHD_NOT_ROUTED',
    `sshd takes ${left.join(' and ')} from its command line or another included file, which would let sessions around the recorder: remove that`,
  );
}
