// auditd and the kernel write to memory, so that neither ever waits for the spool's disk.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../errors.js';
import { FOLDER_MODE } from '../evidence/layout.js';
import { isRunning } from '../linux/host.js';

const FOLDERS = '/run/aptl-witness';
/** Every engine gives a container 64 MB here. It is not /run's file system, so a flood of calls cannot pause accounting. */
const AUDIT_FOLDERS = '/dev/shm/aptl-witness-';

const pidNamespace = (): number => statSync('/proc/self/ns/pid').ino;

/** A witness is named after its supervisor, and so keeps its name when that restarts it. */
export const ownName = (): string => `${pidNamespace()}-${process.ppid}`;

/** False only for a witness that is known to have ended. */
export function mayBeRunning(name: string): boolean {
  const [namespace, pid] = name.split('-').map(Number);
  return namespace !== pidNamespace() || isRunning(pid!);
}

export const memoryPath = (name: string): string => join(FOLDERS, ownName(), name);

export function memoryFolder(name: string): string {
  mkdirSync(memoryPath(name), { recursive: true, mode: FOLDER_MODE });
  return memoryPath(name);
}

/** Anyone may write to /dev/shm, so the folder's name there is random. */
export function auditMemory(): string {
  const link = join(memoryFolder('.'), 'audit');
  if (!existsSync(link)) {
    rmSync(link, { force: true });
    symlinkSync(mkdtempSync(AUDIT_FOLDERS), link);
  }
  return readlinkSync(link);
}

/** Frees this witness's memory, and that of any which was killed outside a container. */
export function freeMemory(): void {
  for (const name of unlessMissing(() => readdirSync(FOLDERS)) ?? []) {
    if (name !== ownName() && mayBeRunning(name)) continue;
    const audit = unlessMissing(() => readlinkSync(join(FOLDERS, name, 'audit')));
    for (const path of [audit ?? [], join(FOLDERS, name)].flat()) rmSync(path, { recursive: true, force: true });
  }
}
