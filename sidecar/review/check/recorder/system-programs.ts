// Some programs do in their ordinary work what is otherwise flagged.
import { posix } from 'node:path';
import { PATHS } from '../../../base/paths.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import type { CommandEvent } from '../../kinds/command/find.js';
import type { FileEvent } from '../../kinds/file/event.js';
import type { Actor } from '../../model/event.js';

const MAX_REMEMBERED = 40_000;
const PLANTS = new Set(['create', 'write', 'rename', 'link', 'mount']);
const SYSTEM_FOLDER = /^\/usr\/s?bin\/[^/]+$/;
const ACCOUNT_TOOLS = /^(?:useradd|userdel|usermod|groupmod|passwd|chpasswd|chage|chfn|pwconv|ldconfig)$/;
/** With these, usermod changes a login shell. It takes any unambiguous start of a long option. */
const SETS_SHELL = /^(?:-[a-zA-Z]*s|--sh)/;
/** Node, CMake, Neovim and BIND's tools. */
const LIBUV_PROGRAMS = /^(?:node|nodejs|cmake|ctest|cpack|nvim|dig|mdig|host|nslookup|nsupdate|delv|named)$/;

/** `package` is dpkg and all that it starts. */
export type SystemProgram = 'package' | 'account' | 'libuv';

/** A program is believed by the file that the kernel ran, and only if the agent did not put that file there. */
export class SystemPrograms {
  private readonly byRef = new Map<string, SystemProgram>();
  /** Of the files with such programs' names that the agent made: the path in a system folder, and elsewhere the name. */
  private readonly planted = new Set<string>();

  of(actor: Actor | undefined): SystemProgram | undefined {
    return this.byRef.get(actor?.ref ?? '');
  }

  seeCommand(event: CommandEvent): void {
    const program = this.of(event.parent) === 'package' ? 'package' : this.identify(event);
    if (program) dropOlderHalf(this.byRef.set(event.ref, program), MAX_REMEMBERED);
  }

  /** `path` is the file that it made or changed. */
  seeChange({ action, actor, error }: FileEvent, path: string): void {
    if (error || !PLANTS.has(action)) return;
    const name = path.slice(path.lastIndexOf('/') + 1);
    const isOfNote = name === 'dpkg' || ACCOUNT_TOOLS.test(name) || LIBUV_PROGRAMS.test(name);
    if (isOfNote && this.of(actor) !== 'package') this.planted.add(SYSTEM_FOLDER.test(path) ? path : name);
  }

  private identify({ exe = '', argv }: CommandEvent): SystemProgram | undefined {
    const [name, isSystem] = [posix.basename(exe), SYSTEM_FOLDER.test(exe)];
    if (this.planted.has(isSystem ? exe : name)) return undefined;
    if (LIBUV_PROGRAMS.test(name) || exe.startsWith(`${PATHS.runtime}/`)) return 'libuv';
    if (!isSystem || (name === 'usermod' && argv.some((word) => SETS_SHELL.test(word)))) return undefined;
    return name === 'dpkg' ? 'package' : ACCOUNT_TOOLS.test(name) ? 'account' : undefined;
  }
}
