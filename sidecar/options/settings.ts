import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../base/errors.js';
import { EXPOSURES, type Exposure } from '../evidence/exposures.js';
import { SOURCES } from '../evidence/layout.js';
import { isAbstract, PATHS } from '../base/paths.js';

const PREFIX = 'APTL_CAPTURE_';
const SIZE = /^(\d+)\s*(?:([kmgt])(i?))?b?$/i;
const MAX_SOCKET_PATH = 107;

const path = z.string().refine(isAbsolute, 'expected an absolute path');
const socketPath = path.refine((text) => Buffer.byteLength(text) <= MAX_SOCKET_PATH, 'expected at most 107 bytes');
const abstractName = z.string().regex(/^@[\w.-]{1,80}$/);
const whole = (min: number, max: number) =>
  z.string().regex(/^\d+$/, 'expected a whole number').transform(Number).pipe(z.number().min(min).max(max));
const size = (min: number) =>
  z
    .string()
    .regex(SIZE, 'expected a size such as 4096, 100MB or 1GiB')
    .transform((text) => {
      const [, amount, unit = '', binary] = SIZE.exec(text)!;
      return Number(amount) * (binary ? 1024 : 1000) ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0);
    })
    .pipe(z.number().min(min).max(Number.MAX_SAFE_INTEGER));
const list = <T>(item: z.ZodType<T, string>) =>
  z
    .string()
    .transform((text) => text.split(',').flatMap((entry) => entry.trim() || []))
    .pipe(z.array(item));
const exposureNames = Object.keys(EXPOSURES) as Exposure[];
const exposure = z
  .string()
  .transform((text) => exposureNames.find((name) => name.toLowerCase() === text.toLowerCase().replace(/^cap_/, '')))
  .pipe(z.enum(exposureNames));

const Settings = z.object({
  root: path.default(PATHS.captures),
  state: path.default(PATHS.state),
  spool: path.default(PATHS.spool),
  socket: z
    .union([socketPath, abstractName], 'expected an absolute path of at most 107 bytes, or @NAME')
    .default(PATHS.socket),
  adminSocket: socketPath.default(PATHS.adminSocket),
  readyFile: path.default(PATHS.readyFile),
  allowedUids: list(whole(0, 2 ** 32 - 2)).default([]),
  sshPort: whole(1, 65535).default(22),
  allowForwarding: z.stringbool().default(false),
  closeOnExit: z.stringbool().default(false),
  exposures: list(exposure).default([]),
  terminalLimit: size(1).default(1024 ** 3),
  pcapSegmentSize: size(1000).default(100_000_000),
  pcapSegments: whole(2, 1000).default(10),
  budget: size(1_000_000).default(50 * 1024 ** 3),
  require: list(z.enum(SOURCES)).default([]),
  profile: z.enum(['standard', 'personal-observe']).default('standard'),
  kernel: z.stringbool().default(true),
  shareHostAudit: z.stringbool().default(false),
  hostRoot: path.default('/'),
  hostAuditLog: path.default('/var/log/audit/audit.log'),
  hostPacct: path.default('/var/log/account/pacct'),
  logLevel: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
});
export type Settings = z.infer<typeof Settings>;

export const variableOf = (key: string): string => PREFIX + key.replace(/[A-Z]/g, '_$&').toUpperCase();

function checkPolicy(settings: Settings): Settings {
  if (settings.require.length === 0 || !isAbstract(settings.socket)) return settings;
  throw new UsageError(
    'POLICY_NOT_HELD',
    'APTL_CAPTURE_REQUIRE needs a folder that Kali mounts read-only, which an attached container cannot get: unset it, or add the recorder to the image',
  );
}

/** Reads every `APTL_CAPTURE_*` variable. An empty one counts as unset, which is how compose passes them on. */
export function parseSettings(env: NodeJS.ProcessEnv): Settings {
  const given = Object.keys(Settings.shape).map((key) => [key, env[variableOf(key)]?.trim() || undefined]);
  const result = Settings.safeParse(Object.fromEntries(given));
  if (result.success) return checkPolicy(result.data);
  const problems = result.error.issues.map((issue) => {
    const name = variableOf(String(issue.path[0]));
    return `${name}=${JSON.stringify(env[name])}: ${issue.message}`;
  });
  throw new UsageError('BAD_SETTING', problems.join('; '));
}
