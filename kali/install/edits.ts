import { chmodSync, mkdirSync, readFileSync, realpathSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { CaptureError, codeOf, unlessMissing } from '../../sidecar/base/errors.js';
import { replaceFileSync } from '../../sidecar/base/replace-file.js';

type Edit =
  | { kind: 'folder'; path: string }
  | { kind: 'file'; path: string; before: string | null }
  | { kind: 'line'; path: string; before: string | null; after: string };

/** Text is latin1, a character for each byte, so that an undo gives back the same bytes. */
export const readText = (path: string): string | undefined => unlessMissing(() => readFileSync(path, 'latin1'));

/**
 * sshd and PAM read these files at any moment, so each is replaced whole. A file that is mounted from the host cannot
 * be replaced, and so is never changed.
 */
function replace(link: string, text: string): void {
  const path = unlessMissing(() => realpathSync(link)) ?? link;
  const { mode = 0o644, uid = 0, gid = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
  try {
    replaceFileSync(path, Buffer.from(text, 'latin1'), mode, { uid, gid });
  } catch (cause) {
    if (codeOf(cause) !== 'EBUSY' && codeOf(cause) !== 'EROFS') throw cause;
    const why = codeOf(cause) === 'EBUSY' ? 'is mounted from outside the container' : 'is on a read-only mount';
    throw new CaptureError('FILE_NOT_CHANGEABLE', `${path} must change, but ${why}: copy it into the container`);
  }
}

function revert(edit: Edit): void {
  if (edit.kind === 'line') {
    const lines = readText(edit.path)?.split('\n') ?? [];
    const index = lines.indexOf(edit.after);
    if (index >= 0)
      replace(edit.path, lines.toSpliced(index, 1, ...(edit.before === null ? [] : [edit.before])).join('\n'));
  } else if (edit.kind === 'file') {
    if (edit.before === null) rmSync(edit.path, { force: true });
    // An edit is noted before it is made. One that failed, as on a mounted file, would fail again here.
    else if (readText(edit.path) !== edit.before) replace(edit.path, edit.before);
  } else {
    try {
      rmdirSync(edit.path);
    } catch {
      // Someone else has put a file into it since.
    }
  }
}

/**
 * Changes to a container's own files. With a list file, each is written down before it is made and can be undone, line
 * by line, so that what others have changed in those files meanwhile stays.
 */
export class Edits {
  /** Whether this object has changed anything. */
  changed = false;
  private readonly done: Edit[];

  constructor(private readonly listFile?: string) {
    this.done = JSON.parse((listFile && readText(listFile)) ?? '[]') as Edit[];
  }

  putFile(path: string, text: string): void {
    const before = readText(path) ?? null;
    if (before === text) return;
    this.makeFolder(dirname(path));
    if (!this.done.some((edit) => edit.path === path)) this.note({ kind: 'file', path, before });
    this.write(path, text);
  }

  /** A file that is absent is left so. */
  changeLines(path: string, change: (line: string) => string): void {
    const lines = readText(path)?.split('\n') ?? [];
    const changed = lines.map(change);
    const edits = lines.flatMap((before, index): Edit[] =>
      before === changed[index] ? [] : [{ kind: 'line', path, before, after: changed[index]! }],
    );
    if (edits.length === 0) return;
    this.note(...edits);
    this.write(path, changed.join('\n'));
  }

  addFirstLine(path: string, line: string): void {
    const text = readText(path) ?? '';
    if (text.startsWith(`${line}\n`)) return;
    this.note({ kind: 'line', path, before: null, after: line });
    this.write(path, `${line}\n${text}`);
  }

  undo(): void {
    for (let edit; (edit = this.done.at(-1));) {
      revert(edit);
      this.changed = true;
      this.done.pop();
      this.note();
    }
  }

  private makeFolder(path: string): void {
    if (statSync(path, { throwIfNoEntry: false })) return;
    this.makeFolder(dirname(path));
    this.note({ kind: 'folder', path });
    mkdirSync(path);
    chmodSync(path, 0o755);
  }

  private write(path: string, text: string): void {
    replace(path, text);
    this.changed = true;
  }

  private note(...edits: Edit[]): void {
    this.done.push(...edits);
    if (this.listFile) replace(this.listFile, JSON.stringify(this.done));
  }
}

const OFF = '#aptl-capture: ';

/** Makes a line into a comment, from which `asWritten` gets it back. */
export const turnedOff = (line: string): string => OFF + line;
export const asWritten = (line: string): string => (line.startsWith(OFF) ? line.slice(OFF.length) : line);
