// auditd and the kernel write to memory, so that neither ever waits for the spool's disk.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../../base/errors.js';
import { FOLDER_MODE } from '../../evidence/layout.js';
import { argumentsOf } from '../../linux/host.js';

const FOLDERS = '/run/aptl-witness';
/**
 * Every engine gives a container 64 MB here. The kernel pauses accounting on a full file system, so audit's log is kept
 * off that of /run.
 */
const AUDIT_FOLDERS = '/dev/shm/aptl-witness-';

const pidNamespace = (): number => statSync('/proc/self/ns/pid').ino;

/** A witness is named after its supervisor, and so keeps its name when that restarts it. */
export const ownName = (): string => `${pidNamespace()}-${process.ppid}`;

/** False only for a witness that is known to have ended. */
export function mayBeRunning(name: string): boolean {
  const [namespace, pid] = name.split('-').map(Number);
  return namespace !== pidNamespace() || argumentsOf(pid!).includes('witness');
}

export const memoryPath = (name: string, witness = ownName()): string => join(FOLDERS, witness, name);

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

/** The names of killed witnesses whose memory folders remain, as they do outside a container and in a pod. */
export const deadWitnesses = (): string[] =>
  (unlessMissing(() => readdirSync(FOLDERS)) ?? []).filter((name) => !mayBeRunning(name));

export function freeMemory(witness = ownName()): void {
  const audit = unlessMissing(() => readlinkSync(memoryPath('audit', witness)));
  for (const path of [audit ?? [], memoryPath('.', witness)].flat()) rmSync(path, { recursive: true, force: true });
}
