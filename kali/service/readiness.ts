import { accessSync, constants, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { unlessMissing } from '../../sidecar/errors.js';
import { PATHS, SSHD_PROBE_ADDRESS } from '../../sidecar/paths.js';

export const KALI_READY_FILE = '/run/aptl-kali-ready';
export const WRAPPER = `${PATHS.runtime}/bin/wrapper`;

const PROBE_LIMIT_MS = 1500;

/** `silent` is an sshd that hangs: the kernel accepts connections for it, and no banner follows. */
export type SshdState = 'ok' | 'silent' | 'unreachable';

export function probeSshd(port: number): Promise<SshdState> {
  const socket = connect({ port, host: SSHD_PROBE_ADDRESS, localAddress: SSHD_PROBE_ADDRESS, timeout: PROBE_LIMIT_MS });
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

export const readReadyFile = (): string | undefined => unlessMissing(() => readFileSync(KALI_READY_FILE, 'utf8'));

export function writeReadyFile(readyAt: Date, parts: Record<'sshd' | 'wrapper' | 'sidecar', boolean>): void {
  const states = Object.entries(parts).map(([name, ok]) => `${name}=${ok ? 'ok' : 'degraded'}\n`);
  replaceFile(KALI_READY_FILE, `ready_at=${readyAt.toISOString().replace(/\.\d+/, '')}\n${states.join('')}`);
}

/** Readers see the old text or the new, and a file that is already right is left alone. */
export function replaceFile(path: string, text: string): void {
  if (unlessMissing(() => readFileSync(path, 'utf8')) === text) return;
  writeFileSync(`${path}.new`, text, { mode: 0o644 });
  renameSync(`${path}.new`, path);
}
