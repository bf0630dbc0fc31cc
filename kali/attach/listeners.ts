import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { CaptureError, unlessMissing } from '../../sidecar/base/errors.js';
import { SSHD_PROBE_ADDRESS } from '../../sidecar/base/paths.js';
import { tcpSockets, type TcpSocket } from '../../sidecar/linux/tcp-table.js';
import { DEFAULT_SSHD, effectiveSettings, type SshdCommand } from '../install/sshd-settings.js';
import { poll } from '../service/poll.js';
import { hasOtherRoot, listProcesses } from '../service/processes.js';
import { probeSshd } from '../service/readiness.js';

const RELOAD_LIMIT_MS = 10_000;

/** An sshd that takes logins. It has no pid where a socket unit or inetd starts one for each connection. */
export interface Listener extends SshdCommand {
  pid?: number;
  /** Where it can be reached from inside the container. The first is the one to use. */
  addresses: { host: string; port: number }[];
}

/**
 * sshd overwrites its arguments with `sshd: PROGRAM ARGUMENTS [listener] ...`. That title has no quoting, and is cut
 * short if it is longer than the original arguments and environment were.
 */
export function parseSshdTitle(cmdline: string): SshdCommand {
  const title = cmdline.replaceAll('\0', ' ').trim();
  const [command = '', rest] = title.replace(/^sshd: /, '').split(' [listener]');
  const [program = '', ...options] = command.split(/ (?=-)/);
  const isCut = title.startsWith('sshd: ') && rest === undefined;
  const sshd = { ...DEFAULT_SSHD, args: [] as string[] };
  if (program.startsWith('/') && (options.length > 0 || !isCut)) sshd.program = program;
  for (const option of isCut ? options.slice(0, -1) : options) {
    const [, letter, value = ''] = /^-[46DdeiqRrTt]*([fho]) ?(.+)$/.exec(option) ?? [];
    if (letter === 'f') sshd.configFile = value;
    else if (letter) sshd.args.push(`-${letter}`, value);
  }
  return sshd;
}

export function socketsOf(pid: number, all: TcpSocket[]): TcpSocket[] {
  try {
    // A listener holds a descriptor for each login that is under way, which may close at any moment.
    const links = readdirSync(`/proc/${pid}/fd`).map((fd) =>
      unlessMissing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)),
    );
    return all.filter(({ inode }) => links.includes(`socket:[${inode}]`));
  } catch {
    // It serves one connection, under a user's id.
    return [];
  }
}

const reachableAt = ({ address, port }: TcpSocket): Listener['addresses'][number] => ({
  host: { '0.0.0.0': SSHD_PROBE_ADDRESS, '::': '::1' }[address] ?? address,
  port,
});

export async function findListeners(user: string): Promise<Listener[]> {
  const listening = tcpSockets().filter(({ state }) => state === 'listening');
  const running = listProcesses().flatMap(({ pid, name }) => {
    const addresses = name === 'sshd' && !hasOtherRoot(pid) ? socketsOf(pid, listening).map(reachableAt) : [];
    return addresses.length > 0
      ? { ...parseSshdTitle(readFileSync(`/proc/${pid}/cmdline`, 'utf8')), pid, addresses }
      : [];
  });
  if (running.length > 0) return running;
  const port = Number((await effectiveSettings(DEFAULT_SSHD, user)).get('port')?.[0]);
  if ((await probeSshd(port)) === 'ok') return [{ ...DEFAULT_SSHD, addresses: [{ host: SSHD_PROBE_ADDRESS, port }] }];
  throw new CaptureError(
    'NO_SSHD',
    "OpenSSH's sshd is not listening in the container: start it, or wait until it has booted",
  );
}

/** On SIGHUP, sshd closes its sockets and runs itself again. Its open connections go on as they were. */
export async function reload({ pid, addresses: [address] }: Listener): Promise<void> {
  if (pid === undefined) return;
  // An exec gives a process new random addresses. Its socket cannot show the restart: one from systemd stays the same.
  const memoryAddresses = (): string =>
    readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ').slice(23, 26).join();
  const before = memoryAddresses();
  process.kill(pid, 'SIGHUP');
  const hasRestarted = (): boolean => {
    try {
      return memoryAddresses() !== before;
    } catch {
      // An sshd that puts itself in the background comes back under another pid.
      return true;
    }
  };
  await poll(hasRestarted, RELOAD_LIMIT_MS / 10);
  if (await poll(async () => (await probeSshd(address!.port, address!.host)) === 'ok', RELOAD_LIMIT_MS)) return;
  throw new CaptureError('SSHD_GONE', 'sshd does not answer after its reload: restart the container');
}

/** The open connections to these sshds. */
export function connectionsTo(listeners: Listener[]): string[] {
  const ports = listeners.flatMap(({ addresses }) => addresses.map(({ port }) => port));
  return tcpSockets().flatMap(({ state, port, identity }) =>
    state === 'connected' && ports.includes(port) ? identity : [],
  );
}
