import { posix } from 'node:path';
import { field, LOST_NAME } from '../../../formats/audit/fields.js';
import { FILE_TYPE, isOfType, type FileCall, type Operand } from '../../../formats/audit/file-call.js';
import { absolutePath, joinPath } from '../../../formats/audit/join-path.js';
import { AT_FDCWD, OPEN, WALK_FLAGS } from '../../../formats/audit/open-flags.js';
import { RecentMap } from '../../analysis/bounded.js';
import type { Call } from '../../model/call.js';
import { asInferred, Descriptors, type Opened } from './descriptors.js';
import { Names, pathOf, type Entry } from './names.js';

/** Where a call's file is. */
export interface Place extends Pick<Opened, 'entry' | 'id' | 'inferred' | 'memory'> {
  /** As the program named it, made absolute. `?` stands for what cannot be told. */
  path?: string;
  /** Its other known paths. */
  aliases?: string[];
  /** It is older than the evidence, so unknown links may lead to it. */
  older?: boolean;
}

const MAX_PROCESSES = 8192;
/** These work on a name, and not on the file that it may point to. */
const ON_NAMES = new Set(['rename', 'delete', 'mkdir', 'mknod', 'symlink', 'link']);
const MAKERS = new Set(['create', 'mkdir', 'mknod', 'symlink']);
/** What these names lead to depends on the process that uses them. */
const PERSONAL = /^\/(?:proc\/|dev\/(?:fd\/|std))/;
const HAS_FOLDER = /\/[^/]/;

/** Tells the paths of one audit session's calls, from that session's records alone. */
export class Places {
  private readonly names = new Names();
  private readonly processes = new RecentMap<number, Descriptors>(MAX_PROCESSES);
  private hasChroot = false;

  /** Any call: a process gets its parent's root folder, and hands it on. */
  see(call: Call): void {
    if (this.hasChroot) this.descriptorsOf(call);
  }

  /** The source comes before the destination. It learns from the call, so each must be given once, in order. */
  of(call: Call, file: FileCall): Place[] {
    const own = this.descriptorsOf(call);
    const places = file.operands.map((operand) => this.ofOperand(call, file, operand, own));
    if (file.descriptor) places.unshift(this.ofDescriptor(call, file, own));
    const first = places[0];
    const made = call.success === true && MAKERS.has(file.action);
    if (made) this.names.identify(undefined, first?.id, call.serial, true);
    if (call.success) this.learnFolder(call, file, places);
    for (const place of places) {
      // The item of a name that goes has the inode of an overlay's layer.
      const id = file.action === 'delete' || file.action === 'rename' ? undefined : place.id;
      place.aliases = this.names.pathsOf(place.entry, id);
      place.older = !ON_NAMES.has(file.action) && !this.names.wasMade(id);
    }
    if (call.success) this.learn(call, file, places, own);
    return places;
  }

  private descriptorsOf({ pid = 0, ppid = 0 }: Call): Descriptors {
    return this.processes.use(pid, this.processes.get(pid) ?? new Descriptors(this.processes.get(ppid)?.root));
  }

  private inherited({ ppid = 0, exe }: Call, fd: number): Opened | undefined {
    const opened = this.processes.get(ppid)?.opened(fd);
    return opened && (!opened.closesOnExec || opened.program === exe) ? asInferred(opened) : undefined;
  }

  private ofDescriptor(call: Call, { action, descriptor }: FileCall, own: Descriptors): Place {
    const { fd, id } = descriptor!;
    // touch and shells move what they open onto a standard descriptor.
    const opened = own.opened(fd) ?? (fd <= 2 ? own.lastWritten : undefined) ?? this.inherited(call, fd);
    // A number is used again, and an open for reading is not audited. futimens and chattr's calls need no more than that.
    const isLikely = action !== 'chattr' && (action !== 'touch' || opened?.program === call.exe);
    if (!id && !opened?.memory && !(opened?.written && isLikely)) return {};
    const proven = id !== undefined && opened?.id === id;
    const entry = proven || id === undefined ? opened?.entry : this.names.find(id);
    const memory = (proven || id === undefined || !entry) && opened?.memory;
    return { entry, id: id ?? opened?.id, path: entry && pathOf(entry), inferred: !proven, memory };
  }

  private ofOperand(call: Call, file: FileCall, operand: Operand, own: Descriptors): Place {
    const { name = '', from, id, role } = operand;
    if (role === 'PARENT' || name === LOST_NAME) return this.ofNameless(file, operand);
    const root = own.root ?? this.names.root;
    const follow = !ON_NAMES.has(file.action) && !isOfType(operand, FILE_TYPE.link);
    const place = (start: Entry, path: string, shown: string, inferred?: boolean): Place => {
      const entry = this.names.resolve(start, path, root, follow);
      if (!((file.flags ?? 0) & OPEN.unnamed)) return { id, inferred, entry, path: shown };
      return { id, inferred, entry: { name: LOST_NAME, parent: entry }, path: posix.join(shown, LOST_NAME) };
    };
    const below = (start: Entry, path: string, inferred?: boolean): Place =>
      place(start, path, joinPath(pathOf(start), path), inferred);

    if (name[0] === '/' || (from === AT_FDCWD && call.cwd?.[0] === '/')) {
      // The kernel gives the working folder from the caller's root.
      const path = name[0] === '/' ? name : `${call.cwd}/${name}`;
      const shown = operand.path ?? absolutePath('/', path);
      return place(root, path, own.root ? joinPath(pathOf(root), shown) : shown);
    }
    const start = own.folder(from) ?? this.inherited(call, from);
    const inFolder = (role === 'CREATE' || role === 'DELETE') && file.folders.length > 0;
    const checked = inFolder && !HAS_FOLDER.test(name);
    const confirmed = checked && file.folders.includes(start?.id ?? '');
    if (start?.entry && (checked ? confirmed : !start.inferred)) return below(start.entry, name, start.inferred);
    const base = posix.basename(name);
    const folder = inFolder && file.folders.length === 1 ? this.names.find(file.folders[0]) : undefined;
    if (folder) return below(folder, base);
    const known = inFolder ? undefined : this.names.find(id);
    if (known?.name === base) return { id, entry: known, path: pathOf(known) };
    return start?.entry && !checked ? below(start.entry, name, true) : { id, path: `?/${name}` };
  }

  /** The kernel gave only a folder: the call failed early, or went through a dangling link, or the kernel is old. */
  private ofNameless(file: FileCall, { path, role, id }: Operand): Place {
    if (role === 'PARENT') return { path: posix.join(path ?? '?', LOST_NAME) };
    const entry = role === 'NORMAL' ? this.names.find(id) : undefined;
    if (entry) return { id, entry, path: pathOf(entry), inferred: true };
    // The folder of an open is named for the link, and has the inode of where that led.
    if (path && file.flags === undefined) return { id, path };
    const folder = file.folders.length === 1 ? this.names.find(file.folders[0]) : undefined;
    return { id, path: posix.join(folder ? pathOf(folder) : '?', LOST_NAME) };
  }

  private learnFolder({ serial }: Call, { operands, folders }: FileCall, places: Place[]): void {
    const place = places.at(-1);
    const role = operands.at(-1)?.role;
    if (folders.length !== 1 || (role !== 'CREATE' && role !== 'DELETE') || place?.inferred) return;
    if (!PERSONAL.test(place?.path ?? '')) this.names.identify(place?.entry?.parent, folders[0], serial);
  }

  private learn(call: Call, file: FileCall, places: Place[], own: Descriptors): void {
    const { serial, exit: fd = -1 } = call;
    const { 0: first, 1: second } = places;
    if (file.action === 'memfd') return own.add({ fd, serial, memory: true });
    if (file.action === 'delete') return first?.entry && this.names.remove(first.entry);
    if (file.action === 'rename') {
      if (first?.entry && second?.entry) this.names.move(first.entry, second.entry);
      else if (first?.entry) this.names.remove(first.entry);
      else if (second?.entry) second.entry.target = undefined;
      return this.names.identify(second?.entry && (first?.entry ?? second.entry), second?.id, serial);
    }
    // An open that was stored late may be of a folder that has since been moved.
    if (first && file.action === 'read') first.entry = this.names.find(first.id, serial) ?? first.entry;
    for (const { entry, id, path = '', inferred } of file.descriptor ? places.slice(1) : places)
      if (!inferred && entry?.name !== LOST_NAME && !PERSONAL.test(path)) this.names.identify(entry, id, serial);
    if (first?.entry && MAKERS.has(file.action)) first.entry.target = file.target;
    if (first?.entry && file.action === 'chroot') [own.root, this.hasChroot] = [first.entry, true];
    if (file.flags !== undefined || file.action === 'open') this.learnOpen(call, file, first ?? {}, own);
  }

  private learnOpen(call: Call, file: FileCall, place: Place, own: Descriptors): void {
    const { action, flags = 0 } = file;
    const operand = file.operands[0];
    const { exit: fd = -1, serial, euid, exe: program = '' } = call;
    const { id, inferred } = place;
    const entry = (place.entry && PERSONAL.test(pathOf(place.entry)) && this.names.find(id)) || place.entry;
    const closesOnExec = (flags & OPEN.closeOnExec) !== 0;
    const opened = {
      fd,
      serial,
      entry,
      id,
      inferred,
      memory: false,
      program,
      closesOnExec,
      written: action !== 'read',
    };
    if (opened.written) own.add((own.lastWritten = opened));
    else if ((flags & WALK_FLAGS) !== WALK_FLAGS || !operand) own.add(opened);
    else if (operand.name !== '..' || operand.from === AT_FDCWD || !own.ascend(opened))
      own.descend(opened, operand.from !== AT_FDCWD, euid !== 0 && field(operand.record, 'ouid') === '0');
  }
}
