// What one watch has done, kept so that its next process neither repeats nor misses any of it.
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { isFile, readIfFile } from '../files.js';
import { withScratch } from '../harvest/scratch.js';
import { isHeld, takeTurn } from '../harvest/turn.js';
import { FILE_MODE, FOLDER_MODE } from '../layout.js';
import { sha256 } from '../signature.js';

const WATCHES = 'watch';
const [OWNER, LEDGER, MIRROR] = ['pid', 'ledger.jsonl', 'mirror'];

const Line = z.union([
  z.object({ said: z.string() }),
  z.object({ hook: z.string(), input: z.string() }),
  z.object({ hooked: z.string() }),
  z.object({ currentAt: z.number() }),
]);
type Line = z.infer<typeof Line>;

export class Ledger {
  readonly mirrorFolder: string;
  /** By flag: the input of each hook that has not finished. */
  readonly pendingHooks = new Map<string, string>();
  /** By the lab's clock, when all had been said. */
  currentAt: number | undefined;
  readonly #said = new Set<string>();
  readonly #hooked = new Set<string>();

  private constructor(private readonly folder: string) {
    this.mirrorFolder = join(folder, MIRROR);
    const text = readIfFile(join(folder, LEDGER))?.toString() ?? '';
    for (const line of text.split('\n')) {
      try {
        this.#take(Line.parse(JSON.parse(line)));
      } catch {
        // A crash can cut the last line. What it stood for is done again.
      }
    }
    if (text !== '' && !text.endsWith('\n')) appendFileSync(join(folder, LEDGER), '\n');
  }

  /** `purpose` tells this watch from others. If a like one is running, this one gets a ledger of its own. */
  static open(stateDir: string, purpose: unknown): Promise<Ledger> {
    const parent = join(stateDir, WATCHES);
    mkdirSync(parent, { recursive: true, mode: FOLDER_MODE });
    return withScratch(parent, async (scratch) => {
      await takeTurn(scratch);
      for (let number = 1; ; number++) {
        const folder = join(parent, `${sha256(JSON.stringify(purpose)).slice(0, 16)}-${number}`);
        const owner = join(folder, OWNER);
        // In a container, the process that was killed may have had this one's id.
        if (isHeld(owner) && readIfFile(owner)?.toString() !== String(process.pid)) continue;
        mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
        writeFileSync(owner, String(process.pid), { mode: FILE_MODE });
        return new Ledger(folder);
      }
    });
  }

  hasSaid(key: string): boolean {
    return this.#said.has(key);
  }

  hasHook(flag: string): boolean {
    return this.#hooked.has(flag) || this.pendingHooks.has(flag);
  }

  add(line: Line): void {
    appendFileSync(join(this.folder, LEDGER), `${JSON.stringify(line)}\n`, { mode: FILE_MODE });
    this.#take(line);
  }

  /** The mirror goes once the state folder has all that it holds. */
  close(isHarvested: boolean): void {
    if (isHarvested) rmSync(this.mirrorFolder, { recursive: true, force: true });
    const isUnused = isHarvested && !isFile(join(this.folder, LEDGER));
    rmSync(isUnused ? this.folder : join(this.folder, OWNER), { recursive: true, force: true });
  }

  #take(line: Line): void {
    if ('said' in line) this.#said.add(line.said);
    else if ('hook' in line) this.pendingHooks.set(line.hook, line.input);
    else if ('currentAt' in line) this.currentAt = line.currentAt;
    else {
      this.pendingHooks.delete(line.hooked);
      this.#hooked.add(line.hooked);
    }
  }
}
