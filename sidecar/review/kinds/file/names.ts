import { posix } from 'node:path';

/** One name in Kali's file system. */
export interface Entry {
  name: string;
  parent?: Entry;
  children?: Map<string, Entry>;
  /** What it points to, if it was seen to be made as a symbolic link. */
  target?: string;
  /** Its file's device and inode, when last seen. */
  id?: string;
}

interface KnownFile {
  entries: Entry[];
  /** It was made in this evidence, so no link to it is older than that. */
  made: boolean;
  /** Of the last event that showed it. */
  serial: number;
}

/** Past this many names all are forgotten, and are learned again as they are used. */
const MAX_ENTRIES = 200_000;
const MAX_NAMES_OF_A_FILE = 8;
/** As in the kernel. */
const MAX_LINKS_FOLLOWED = 40;
const MAX_PATH_CHARACTERS = 32_768;

/** `?/` starts one that is too long to show. A rename that the evidence misses can even make a loop. */
export function pathOf(entry: Entry): string {
  let path = '';
  for (let at = entry; at.parent; at = at.parent) {
    if (path.length > MAX_PATH_CHARACTERS) return `?${path}`;
    path = `/${at.name}${path}`;
  }
  return path || '/';
}

/** What one session's records have shown of the file system: names, symbolic links, and which names are one file. */
export class Names {
  readonly root: Entry = { name: '' };
  private readonly files = new Map<string, KnownFile>();
  private size = 0;

  /** Follows known links on the way, and the last one too if `follow`. */
  resolve(from: Entry, path: string, root: Entry, follow: boolean): Entry {
    if (this.size > MAX_ENTRIES) this.clear();
    let at = path[0] === '/' ? root : from;
    const parts = partsOf(path);
    for (let links = 0, part; (part = parts.pop());) {
      const next = part === '..' ? (at === root ? at : (at.parent ?? at)) : this.child(at, part);
      if (next.target === undefined || !(follow || parts.length > 0) || ++links > MAX_LINKS_FOLLOWED) at = next;
      else {
        parts.push(...partsOf(next.target));
        if (next.target[0] === '/') at = root;
      }
    }
    return at;
  }

  /** The name under which this file was last seen. */
  find(id: string | undefined, since = 0): Entry | undefined {
    const file = this.files.get(id ?? '');
    return file && file.serial >= since ? file.entries.at(-1) : undefined;
  }

  wasMade(id: string | undefined): boolean {
    return this.files.get(id ?? '')?.made === true;
  }

  /** An inode's number is used again once its file is gone, so a file that is `made` has no other names. */
  identify(entry: Entry | undefined, id: string | undefined, serial: number, made = false): void {
    if (!id) return;
    let file = this.files.get(id);
    if (made || !file) {
      this.files.set(id, (file = { entries: [], made, serial }));
      this.size++;
    }
    file.serial = Math.max(file.serial, serial);
    if (!entry || file.entries.at(-1) === entry) return;
    this.unidentify(entry);
    entry.id = id;
    file.entries = [...file.entries.slice(1 - MAX_NAMES_OF_A_FILE), entry];
  }

  /** Every known path of the file with this name and id, itself included. */
  pathsOf(entry: Entry | undefined, id: string | undefined): string[] {
    const same = (key: string | undefined): string[] => this.files.get(key ?? '')?.entries.map(pathOf) ?? [];
    if (!entry) return same(id);
    return [pathOf(entry), ...same(id), ...same(entry.parent?.id).map((folder) => posix.join(folder, entry.name))];
  }

  /** The entry keeps its last path, for a descriptor that is still open. */
  remove(entry: Entry): void {
    this.unidentify(entry);
    if (entry.parent?.children?.get(entry.name) === entry) entry.parent.children.delete(entry.name);
  }

  move(entry: Entry, to: Entry): void {
    if (entry === to || !entry.parent || !to.parent) return;
    this.remove(to);
    entry.parent.children?.delete(entry.name);
    Object.assign(entry, { name: to.name, parent: to.parent });
    (to.parent.children ??= new Map()).set(to.name, entry);
  }

  private child(parent: Entry, part: string): Entry {
    let entry = parent.children?.get(part);
    if (entry) return entry;
    // A slice of the log would keep its whole chunk alive.
    entry = { name: Buffer.from(part).toString(), parent };
    (parent.children ??= new Map()).set(entry.name, entry);
    this.size++;
    return entry;
  }

  private unidentify(entry: Entry): void {
    const file = this.files.get(entry.id ?? '');
    if (file) file.entries = file.entries.filter((other) => other !== entry);
    entry.id = undefined;
  }

  private clear(): void {
    this.root.children = undefined;
    this.files.clear();
    this.size = 0;
  }
}

/** Last first. */
const partsOf = (path: string): string[] =>
  path
    .split('/')
    .filter((part) => part !== '' && part !== '.')
    .reverse();
