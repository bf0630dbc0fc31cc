import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { FILE_MODE } from '../../evidence/layout.js';
import { bootId } from '../../linux/kernel.js';
import { replaceFile } from '../../base/replace-file.js';

const Changes = z.object({
  /** The kernel's audit settings before any witness changed them. */
  audit: z.object({ enabled: z.number(), backlogLimit: z.number(), backlogWaitTime: z.number() }).optional(),
  /** The rules that a witness loaded, if it loaded all of its own, and a digest of how the kernel lists them. */
  rules: z.object({ lines: z.array(z.string()), listing: z.string() }).optional(),
});
type Changes = z.infer<typeof Changes>;

/**
 * What must be put back in the kernel on exit. It is saved before each change, so that the successor of a killed
 * witness can do that.
 */
export class UndoList {
  changes: Changes = {};
  private readonly path: string;

  constructor(spool: string) {
    this.path = join(spool, 'undo.json');
  }

  async read(): Promise<void> {
    try {
      const { boot, ...changes } = JSON.parse(await readFile(this.path, 'utf8')) as { boot: unknown };
      if (boot === bootId()) this.changes = Changes.parse(changes);
    } catch {
      // The last witness left nothing to undo.
    }
  }

  async record(changes: Changes): Promise<void> {
    Object.assign(this.changes, changes);
    await replaceFile(this.path, JSON.stringify({ boot: bootId(), ...this.changes }), FILE_MODE);
  }

  async clear(): Promise<void> {
    this.changes = {};
    await rm(this.path, { force: true });
  }
}
