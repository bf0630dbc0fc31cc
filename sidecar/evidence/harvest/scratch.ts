import { lstatSync, mkdtempSync, readlinkSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { statusOfSignal } from '../../base/exit-status.js';
import { codeOf, unlessMissing } from '../../base/errors.js';
import { listFolder } from '../files.js';
import { sha256 } from '../signature.js';

export const SCRATCH_PREFIX = '.harvest-';
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A process id means something only on one host and in one pid namespace, so a folder's name says which. */
function localPrefix(): string {
  const namespace = unlessMissing(() => readlinkSync('/proc/self/ns/pid')) ?? '';
  return `${SCRATCH_PREFIX}${sha256(`${hostname()} ${namespace}`).slice(0, 8)}-`;
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** Removes this user's folders whose process was killed before it could. */
function removeAbandoned(parent: string, prefix: string): void {
  for (const { name } of listFolder(parent)) {
    if (!name.startsWith(prefix) || isRunning(parseInt(name.slice(prefix.length)))) continue;
    const folder = join(parent, name);
    const owner = lstatSync(folder, { throwIfNoEntry: false })?.uid;
    if (owner === (process.geteuid?.() ?? 0)) rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * Gives `work` a private folder, and removes it afterwards or on a signal. A signal is handled only between synchronous
 * steps, so it never cuts an installation short.
 */
export async function withScratch<Result>(parent: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  const prefix = localPrefix();
  removeAbandoned(parent, prefix);
  const folder = mkdtempSync(join(parent, `${prefix}${process.pid}-`));
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  const stop = (signal: NodeJS.Signals): void => {
    remove();
    process.exit(statusOfSignal(signal));
  };
  for (const signal of SIGNALS) process.once(signal, stop);
  try {
    return await work(folder);
  } finally {
    for (const signal of SIGNALS) process.off(signal, stop);
    remove();
  }
}
