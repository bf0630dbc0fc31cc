import { posix } from 'node:path';
import { dropOlderHalf } from '../analysis/bounded.js';
import type { CommandEvent } from '../kinds/command/find.js';
import type { ChangedFile, FileEvent } from '../kinds/file/event.js';
import type { ReviewEvent } from '../kinds/list.js';
import { argvOf } from '../model/call.js';
import type { Actor } from '../model/event.js';
import { Copies, isDescriptor } from './copies.js';
import { absolute, Identities, type Program } from './program-identity.js';
import { copyingOf, type Copying } from './program-names.js';

export type { Program };

const MAX_PROCESSES = 40_000;
/** A shell opens a redirection's file just before it starts the command. */
const REDIRECTION_MS = 1000;
const WRITES = new Set(['create', 'write', 'truncate', 'open']);

export const pathOf = (file: ChangedFile | undefined): string | undefined =>
  file && 'path' in file ? file.path : undefined;

/**
 * Knows programs through copies and renames. Show it every event of `KINDS`, in order, before asking about that event.
 * Detectors may share one, and each show it the same event.
 */
export class Programs {
  static readonly KINDS = ['command', 'file'] as const;
  readonly copies = new Copies();
  private readonly byRef = new Map<string, Program>();
  private readonly identities = new Identities(this.copies);
  private readonly copiers = new WeakMap<Program, Copying>();
  /** By pid, the file that a process has opened for writing since it last started a command. */
  private readonly opened = new Map<number | undefined, { path: string; time: number }>();
  private latest: ReviewEvent | undefined;

  see(event: ReviewEvent): void {
    if (event === this.latest) return;
    this.latest = event;
    if (event.kind === 'command') this.seeCommand(event);
    else if (event.kind === 'file' && !event.error) this.seeFile(event);
  }

  /** The program that a command starts, or that made any other event. */
  of(event: ReviewEvent): Program | undefined {
    return event.kind === 'command'
      ? (this.byRef.get(event.ref) ?? this.identities.of(event))
      : this.ofActor(event.actor);
  }

  ofActor(actor: Actor | undefined): Program | undefined {
    if (!actor) return undefined;
    const { ref, command } = actor;
    const known = ref === undefined ? undefined : this.byRef.get(ref);
    if (known) return known;
    if ('program' in command) return this.identities.of({ argv: [command.program] });
    const program = this.identities.of({ argv: argvOf(command) });
    if (ref !== undefined) this.remember(ref, program);
    return program;
  }

  private remember(ref: string, program: Program): void {
    dropOlderHalf(this.byRef.set(ref, program), MAX_PROCESSES);
  }

  private seeCommand(event: CommandEvent): void {
    const { ref, pid, ppid, cwd, time } = event;
    const program = this.identities.of(event);
    this.remember(ref, program);
    // bash opens a redirection's file after it forks, and dash before.
    const output = this.opened.get(pid) ?? this.opened.get(ppid);
    this.opened.delete(pid);
    this.opened.delete(ppid);
    const copying = !event.error && copyingOf(program.names, event.argv.slice(program.argumentsAt));
    if (!copying) return;
    const sources = copying.sources.map((path) => absolute(path, cwd));
    if (copying.destination !== undefined)
      this.copiers.set(program, { sources, destination: absolute(copying.destination, cwd) });
    else if (output && time - output.time <= REDIRECTION_MS) this.copies.copy(sources[0]!, output.path);
  }

  private seeFile(event: FileEvent): void {
    const { action, target, actor, pid, time } = event;
    const first = pathOf(event.files[0]);
    const second = pathOf(event.files[1]);
    const copying = this.copyingBy(actor);
    if (copying && isDescriptor(copying.destination!))
      return this.copies.copy(copying.sources[0]!, copying.destination!);
    if (first === undefined) return;
    const source = copying && (sourceOf(copying, second ?? first) ?? this.copyInFolder(copying, second ?? first));
    if (action === 'symlink' && target !== undefined) this.copies.symlink(target, first);
    else if (action === 'link' && second) this.copies.hardLink(first, second);
    else if (action === 'delete') this.copies.delete(first);
    else if (action === 'rename' && second) {
      this.copies.move(first, second);
      // rsync writes under a passing name, and then renames.
      if (source && posix.basename(source) !== posix.basename(first)) this.copies.copy(source, second);
    } else if (WRITES.has(action)) {
      if (action === 'create') this.copies.forget(first);
      if (source) this.copies.copy(source, first);
      else if (!first.startsWith('/dev/') || first.startsWith('/dev/shm/') || isDescriptor(first))
        dropOlderHalf(this.opened.set(pid, { path: first, time }), MAX_PROCESSES);
    }
  }

  /** A folder's files keep their names when it is copied, so only those that are copies themselves are followed. */
  private copyInFolder({ sources, destination }: Copying, path: string): string | undefined {
    if (!path.startsWith(`${destination}/`)) return undefined;
    const below = path.slice(destination!.length);
    return sources
      .filter((folder) => folder !== destination)
      .flatMap((folder) => [folder + below, posix.dirname(folder) + below])
      .find((source) => this.copies.historyOf(source).length > 1);
  }

  private copyingBy(actor: Actor | undefined): Copying | undefined {
    const program = this.byRef.get(actor?.ref ?? '');
    return program && this.copiers.get(program);
  }
}

/** The file that a process is copying to this path. */
function sourceOf({ sources, destination }: Copying, path: string): string | undefined {
  const others = sources.filter((source) => source !== path);
  return path === destination ? others.at(-1) : others.find((one) => posix.basename(one) === posix.basename(path));
}
