import { existsSync, readFileSync } from 'node:fs';
import { clock } from '../../sidecar/base/clock.js';
import { isId, isRunId, UNBOUND_RUN } from '../../sidecar/evidence/layout.js';
import { randomHex, type Program } from '../../sidecar/linux/process.js';
import { PATHS } from '../../sidecar/base/paths.js';
import { ATTACHED_LAB, readLabFile } from '../../sidecar/channel/policy/published.js';
import { MAX_COMMAND_BYTES } from '../../sidecar/channel/protocol/frames.js';
import { quoteIfNeeded } from '../../sidecar/base/quote.js';
import { readVariable } from '../../sidecar/options/variables.js';
import type { SidecarAddress } from './find-sidecar.js';

const SHELL = '/bin/bash';
const SFTP_SERVERS = ['lib/openssh', 'libexec/openssh', 'lib/ssh', 'libexec'].map(
  (folder) => `/usr/${folder}/sftp-server`,
);

/** What the client asked for. Strings are latin1, a character for each byte, because `process.env` is lossy. */
export interface SessionRequest {
  run: string;
  session: string;
  trace: string | null;
  term: string | null;
  /** Null for an interactive shell. */
  command: string | null;
  sidecar: SidecarAddress;
  /** `tty` is the name of the shell's terminal, if it has one. */
  program(tty: string | undefined): Program;
}

const readStrings = (file: string): string[] => readFileSync(file, 'latin1').split('\0').slice(0, -1);
const anonymousId = (): string => `anon-${Math.floor(clock.wallMs() / 1000)}-${randomHex(4)}`;

function shellArguments(command: string | null): string[] {
  if (command === null) return ['-bash'];
  // sshd implements internal-sftp itself, and takes the same options as the program.
  return [
    'bash',
    '-c',
    command.replace(/^internal-sftp(?=\s|$)/, () => SFTP_SERVERS.find(existsSync) ?? 'sftp-server'),
  ];
}

function sidecarAddress(): SidecarAddress {
  // Looking first spares each login the cost of an exception.
  const { socket, seesHostPids } = existsSync(ATTACHED_LAB) ? readLabFile(ATTACHED_LAB) : {};
  if (typeof socket === 'string') return { socket, seesHostPids: seesHostPids === true };
  return { socket: readVariable('APTL_CAPTURE_SOCKET') ?? PATHS.socket };
}

/** Call this before the process is made undumpable, which gives its /proc files to root. */
export function readRequest(): SessionRequest {
  const env = new Map(readStrings('/proc/self/environ').map((entry) => [entry.slice(0, entry.indexOf('=')), entry]));
  const value = (name: string): string | undefined => env.get(name)?.slice(name.length + 1);
  const [run, session = '', trace = ''] = ['APTL_RUN_ID', 'APTL_SESSION_ID', 'APTL_TRACE_ID'].map(value);
  // Arguments come from `docker exec`, and are run as they are.
  const argv = process.argv.length > 2 ? readStrings('/proc/self/cmdline').slice(2 - process.argv.length) : undefined;
  const command =
    argv?.map(quoteIfNeeded).join(' ').slice(0, MAX_COMMAND_BYTES) ?? value('SSH_ORIGINAL_COMMAND') ?? null;
  return {
    run: !run ? UNBOUND_RUN : isRunId(run) ? run : anonymousId(),
    session: isId(session) ? session : anonymousId(),
    trace: isId(trace) ? trace : null,
    term: value('TERM')?.slice(0, 255) ?? null,
    command,
    sidecar: sidecarAddress(),
    program(tty) {
      for (const name of ['SSH_ORIGINAL_COMMAND', 'APTL_CAPTURE_SOCKET']) env.delete(name);
      if (!argv) env.set('SHELL', `SHELL=${SHELL}`);
      if (tty && env.has('SSH_TTY')) env.set('SSH_TTY', `SSH_TTY=${tty}`);
      return { file: argv?.[0] ?? SHELL, argv: argv ?? shellArguments(command), env: [...env.values()] };
    },
  };
}
