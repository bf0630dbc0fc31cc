import { appendFileSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import { unlessMissing } from '../../../base/errors.js';
import { replaceFileSync } from '../../../base/replace-file.js';
import { FILE_MODE } from '../../../evidence/layout.js';

const Line = z.object({ bootId: z.string(), ses: z.number(), pid: z.number().optional(), run: z.string().optional() });
export type SavedLogin = Omit<z.infer<typeof Line>, 'bootId'>;

/** Whose each audit session is, on the state volume, for the jobs that outlive a sidecar. The last line of each counts. */
export class SavedLogins {
  /** On a full disk `onError` is told, and the next sidecar stores those sessions' records as no run's. */
  constructor(
    private readonly path: string,
    private readonly bootId: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** The kernel counts sessions from 1 again at each boot, so those of another boot are left out. */
  *read(): Generator<SavedLogin> {
    for (const line of unlessMissing(() => readFileSync(this.path, 'utf8'))?.split('\n') ?? []) {
      try {
        const { bootId, ...login } = Line.parse(JSON.parse(line));
        if (bootId === this.bootId) yield login;
      } catch {
        // Empty, or cut short by a full disk.
      }
    }
  }

  add(login: SavedLogin): void {
    this.attempt(() => appendFileSync(this.path, this.lineOf(login), { mode: FILE_MODE }));
  }

  replace(logins: SavedLogin[]): void {
    this.attempt(() => replaceFileSync(this.path, logins.map((login) => this.lineOf(login)).join(''), FILE_MODE));
  }

  /** The newline goes first, so that a line which was cut short spoils no other. */
  private lineOf({ ses, pid, run }: SavedLogin): string {
    return `\n${JSON.stringify({ bootId: this.bootId, ses, pid, run })}`;
  }

  private attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.onError(error);
    }
  }
}
