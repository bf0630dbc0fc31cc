import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { MAX_ID } from '../base/kernel-ids.js';
import { UsageError } from '../base/errors.js';
import { EXPOSURES, type Exposure } from '../evidence/exposures.js';
import { SOURCES } from '../evidence/layout.js';
import { isAbstract, PATHS } from '../base/paths.js';
import { wholeNumber, wholeNumbers } from './numbers.js';
import { refuse, type Parser } from './parser.js';
import { MAX_PORT } from './ports.js';
import { sizeOfAtLeast } from './size.js';
import { readVariable, variableOf } from './variables.js';
import { choiceOf, listOf, parseBoolean } from './words.js';
import { schemaOf } from './zod.js';

const MAX_SOCKET_PATH_BYTES = 107;
const ABSTRACT_SOCKET = /^@[\w.-]{1,80}$/;

const parsePath: Parser<string> = (text) =>
  isAbsolute(text) ? text : refuse('BAD_SETTING', text, 'is not an absolute path: start it with /');

const parseSocketPath: Parser<string> = (text) =>
  Buffer.byteLength(text) <= MAX_SOCKET_PATH_BYTES
    ? parsePath(text)
    : refuse('BAD_SETTING', text, `is too long for a socket: give a path of at most ${MAX_SOCKET_PATH_BYTES} bytes`);

const parseSocket: Parser<string> = (text) =>
  !isAbstract(text)
    ? parseSocketPath(text)
    : (ABSTRACT_SOCKET.exec(text)?.[0] ??
      refuse('BAD_SETTING', text, 'is not a socket name: follow @ with up to 80 letters, digits, dots or dashes'));

/** Docker takes a capability with or without `CAP_`. */
const parseExposure: Parser<Exposure> = (text) =>
  choiceOf(Object.keys(EXPOSURES) as Exposure[])(text.replace(/^cap_/i, ''));

const path = schemaOf(parsePath);
const yesOrNo = schemaOf(parseBoolean);

const Settings = z.object({
  root: path.default(PATHS.captures),
  state: path.default(PATHS.state),
  spool: path.default(PATHS.spool),
  socket: schemaOf(parseSocket).default(PATHS.socket),
  adminSocket: schemaOf(parseSocketPath).default(PATHS.adminSocket),
  readyFile: path.default(PATHS.readyFile),
  allowedUids: schemaOf(wholeNumbers(0, MAX_ID)).default([]),
  sshPort: schemaOf(wholeNumber(1, MAX_PORT)).default(22),
  allowForwarding: yesOrNo.default(false),
  closeOnExit: yesOrNo.default(false),
  exposures: schemaOf(listOf(parseExposure)).default([]),
  terminalLimit: schemaOf(sizeOfAtLeast(1)).default(1024 ** 3),
  pcapSegmentSize: schemaOf(sizeOfAtLeast(1000)).default(100_000_000),
  pcapSegments: schemaOf(wholeNumber(2, 1000)).default(10),
  budget: schemaOf(sizeOfAtLeast(1_000_000)).default(50 * 1024 ** 3),
  require: schemaOf(listOf(choiceOf(SOURCES))).default([]),
  profile: schemaOf(choiceOf(['standard', 'personal-observe'])).default('standard'),
  kernel: yesOrNo.default(true),
  shareHostAudit: yesOrNo.default(false),
  hostRoot: path.default('/'),
  hostAuditLog: path.default('/var/log/audit/audit.log'),
  hostPacct: path.default('/var/log/account/pacct'),
  logLevel: schemaOf(choiceOf(['debug', 'info', 'warn', 'error', 'silent'])).default('info'),
});
export type Settings = z.infer<typeof Settings>;

function checkPolicy(settings: Settings): Settings {
  if (settings.require.length === 0 || !isAbstract(settings.socket)) return settings;
  throw new UsageError(
    'POLICY_NOT_HELD',
    'APTL_CAPTURE_REQUIRE needs a folder that Kali mounts read-only, which an attached container cannot get: unset it, or add the recorder to the image',
  );
}

/** Reads every `APTL_CAPTURE_*` variable. */
export function parseSettings(env: NodeJS.ProcessEnv): Settings {
  const given = Object.keys(Settings.shape).map((key) => [key, readVariable(variableOf(key), env)]);
  const result = Settings.safeParse(Object.fromEntries(given));
  if (result.success) return checkPolicy(result.data);
  const complaints = result.error.issues.map(({ path, message }) => `${variableOf(String(path[0]))}=${message}`);
  throw new UsageError('BAD_SETTING', complaints.join('; '));
}
