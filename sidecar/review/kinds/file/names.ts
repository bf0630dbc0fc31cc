import { detached } from '../../../base/detached.js';
import { joinPath } from '../../../formats/audit/join-path.js';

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
const NO_NAMES: Entry[] = [];
const MAX_NAMES_OF_A_FILE = 8;
/** As in the kernel. */
const MAX_LINKS_FOLLOWED = 40;
const MAX_PATH_CHARACTERS = 32_768;
/** Something more than slashes and parts that are `.`. */
const HAS_PART = /[^./]|\.\./;

/** The folder of the entry whose path was last asked for. A move can change its path. */
let lastFolder: { entry: Entry; path: string } | undefined;

/** Empty for the root. */
function folderPathOf(entry: Entry): string {
  let path = '';
  for (let at = entry; at.parent; at = at.parent) {
    if (path.length > MAX_PATH_CHARACTERS) return `?${path}`;
    path = `/${at.name}${path}`;
  }
  return path;
}

/** `?/` starts one that is too long to show. A rename that the evidence misses can even make a loop. */
export function pathOf({ name, parent }: Entry): string {
  if (!parent) return '/';
  if (lastFolder?.entry !== parent) lastFolder = { entry: parent, path: detached(folderPathOf(parent)) };
  return `${lastFolder.path}/${name}`;
}

/** What one session's records have shown of the file system: names, symbolic links, and which names are one file. */
export class Names {
  readonly root: Entry = { name: '', parent: undefined, children: undefined, target: undefined, id: undefined };
  private readonly files = new Map<string, KnownFile>();
  private size = 0;

  /** Follows known links on the way, and the last one too if `follow`. */
  resolve(from: Entry, path: string, root: Entry, follow: boolean): Entry {
    if (this.size > MAX_ENTRIES) this.clear();
    let at = path[0] === '/' ? root : from;
    for (let rest = path, start = 0, links = 0; start < rest.length;) {
      const slash = rest.indexOf('/', start);
      const part = rest.slice(start, slash < 0 ? rest.length : slash);
      start += part.length + 1;
      if (part === '' || part === '.') continue;
      const next = part === '..' ? (at === root ? at : (at.parent ?? at)) : this.child(at, part);
      const { target } = next;
      if (target === undefined || !(follow || HAS_PART.test(rest.slice(start))) || ++links > MAX_LINKS_FOLLOWED)
        at = next;
      else {
        [rest, start] = [`${target}/${rest.slice(start)}`, 0];
        if (target[0] === '/') at = root;
      }
    }
    return at;
  }

  /** The name under which this file was last seen. */
  find(id: string | undefined, since = 0): Entry | undefined {
    const file = this.fileOf(id);
    return file && file.serial >= since ? file.entries.at(-1) : undefined;
  }

  wasMade(id: string | undefined): boolean {
    return this.fileOf(id)?.made === true;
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
    file.entries = file.entries.length === 0 ? [entry] : [...file.entries.slice(1 - MAX_NAMES_OF_A_FILE), entry];
  }

  /** Every known path of the file with this name and id, itself included. */
  pathsOf(entry: Entry | undefined, id: string | undefined): string[] {
    const paths = entry ? [pathOf(entry)] : [];
    for (const other of this.namesOf(id)) if (other !== entry) paths.push(pathOf(other));
    for (const folder of this.namesOf(entry?.parent?.id))
      if (folder !== entry!.parent) paths.push(joinPath(pathOf(folder), entry!.name));
    return paths;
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
    entry.name = to.name;
    entry.parent = to.parent;
    lastFolder = undefined;
    (to.parent.children ??= new Map()).set(to.name, entry);
  }

  private fileOf(id: string | undefined): KnownFile | undefined {
    return id === undefined ? undefined : this.files.get(id);
  }

  private namesOf(id: string | undefined): readonly Entry[] {
    return this.fileOf(id)?.entries ?? NO_NAMES;
  }

  private child(parent: Entry, part: string): Entry {
    let entry = parent.children?.get(part);
    if (entry) return entry;
    entry = { name: detached(part), parent, children: undefined, target: undefined, id: undefined };
    (parent.children ??= new Map()).set(entry.name, entry);
    this.size++;
    return entry;
  }

  private unidentify(entry: Entry): void {
    const file = this.fileOf(entry.id);
    if (file) file.entries = file.entries.filter((other) => other !== entry);
    entry.id = undefined;
  }

  private clear(): void {
    this.root.children = undefined;
    this.files.clear();
    this.size = 0;
  }
}
