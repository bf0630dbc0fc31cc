import { accessSync, constants } from 'node:fs';
import { connect, isIPv4 } from 'node:net';
import { PATHS, SSHD_PROBE_ADDRESS, WRAPPER } from '../../sidecar/base/paths.js';
import { Edits, readText } from '../install/edits.js';

export const KALI_READY_FILE = '/run/aptl-kali-ready';

const PROBE_LIMIT_MS = 1500;

/** `silent` is an sshd that hangs: the kernel accepts connections for it, and no banner follows. */
export type SshdState = 'ok' | 'silent' | 'unreachable';

export function probeSshd(port: number, host = SSHD_PROBE_ADDRESS): Promise<SshdState> {
  const localAddress = isIPv4(host) ? SSHD_PROBE_ADDRESS : undefined;
  const socket = connect({ port, host, localAddress, timeout: PROBE_LIMIT_MS });
  return new Promise<SshdState>((resolve) => {
    socket.once('data', (banner) => resolve(banner.toString().startsWith('SSH-') ? 'ok' : 'unreachable'));
    socket.once('timeout', () => resolve(socket.connecting ? 'unreachable' : 'silent'));
    socket.once('error', () => resolve('unreachable')).once('end', () => resolve('unreachable'));
  }).finally(() => socket.destroy());
}

export function wrapperIsExecutable(): boolean {
  try {
    for (const path of [WRAPPER, `${PATHS.runtime}/bin/runtime`]) accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export const readReadyFile = (): string | undefined => readText(KALI_READY_FILE);

export function writeReadyFile(readyAt: Date, parts: Record<'sshd' | 'wrapper' | 'sidecar', boolean>): void {
  const states = Object.entries(parts).map(([name, ok]) => `${name}=${ok ? 'ok' : 'degraded'}\n`);
  new Edits().putFile(KALI_READY_FILE, `ready_at=${readyAt.toISOString().replace(/\.\d+/, '')}\n${states.join('')}`);
}
