import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { FILE_MODE } from '../evidence/layout.js';
import { bootId } from '../linux/kernel.js';
import { replaceFile } from '../store/replace.js';

const Changes = z.object({
  /** The kernel's audit settings before any witness changed them. */
  audit: z.object({ enabled: z.number(), backlogLimit: z.number(), backlogWaitTime: z.number() }).optional(),
});
type Changes = z.infer<typeof Changes>;

/** What must be put back on exit. It is on disk before the change, so that a killed witness's successor can do it. */
export class UndoList {
  changes: Changes = {};
  private readonly path: string;

  constructor(spool: string) {
    this.path = join(spool, 'undo.json');
    try {
      const { boot, ...changes } = JSON.parse(readFileSync(this.path, 'utf8')) as { boot: unknown };
      if (boot === bootId()) this.changes = Changes.parse(changes);
    } catch {
      // The last witness left nothing to undo.
    }
  }

  async record(changes: Changes): Promise<void> {
    this.changes = changes;
    await replaceFile(this.path, JSON.stringify({ boot: bootId(), ...changes }), FILE_MODE);
  }

  clear(): void {
    this.changes = {};
    rmSync(this.path, { force: true });
  }
}
