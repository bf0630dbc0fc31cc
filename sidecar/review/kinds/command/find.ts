import { posix } from 'node:path';
import type { Context, FindableKind, Finder } from '../../analysis/finder.js';
import { weigh } from '../../analysis/packing.js';
import type { Program } from '../../analysis/processes.js';
import { callEvent, errorOf, execArgv, isExec, type Call } from '../../model/call.js';
import type { Actor, CallEvent, Exit } from '../../model/event.js';
import { latestEnd, type ProcessExit } from '../../model/exits.js';

/** An exec. */
export interface CommandEvent extends CallEvent<'command'> {
  argv: string[];
  cwd?: string;
  /** The file that the kernel ran. A program chooses the name in `argv[0]`. */
  exe?: string;
  ppid?: number;
  parent?: Actor;
  /** Its parent had exited. `parent` is the nearest command that it is known to descend from. */
  orphan?: true;
  /** It has no `#!` line, and a shell ran it. The kernel logged none of its arguments. */
  script?: true;
  /** This and `cpuMs` come from process accounting. */
  exit?: Exit;
  cpuMs?: number;
}

const MAX_HELD_BYTES = 12 * 1024 * 1024;
const SHELLS = /^(?:ba|z|k|mk)sh$/;
/** What a shell exits with when it finds a file to be no script either. */
const CANNOT_EXECUTE = 126;

const bytesOf = ({ argv, cwd = '' }: CommandEvent): number => 400 + weigh(argv) + cwd.length;

/** A script of builtins alone makes no call, so only its shell's exit shows that it ran. */
const ranAsScript = ({ refused, comm = '' }: Program, exit: ProcessExit | undefined): boolean =>
  refused !== undefined &&
  (refused.hasActed || (SHELLS.test(posix.basename(comm)) && exit !== undefined && exit.code !== CANNOT_EXECUTE));

class Commands implements Finder {
  /** An event is held back, because an exit belongs to a process's last exec alone. */
  private readonly held = new Map<Program, CommandEvent>();
  private heldBytes = 0;
  private readonly waitsForExits: boolean;

  constructor(
    private readonly context: Context,
    private readonly emit: (event: CommandEvent) => void,
  ) {
    const { unfolded, alsoFolded } = context.selection;
    this.waitsForExits = !unfolded || (alsoFolded === true && !context.subject.isFollowed);
    context.processes.onEnd((program, exit) => this.release(program, exit));
  }

  call(call: Call): void {
    // A search of PATH fails once for each folder.
    if (!isExec(call) || errorOf(call) === 'ENOENT') return;
    const { processes } = this.context;
    const { parent, orphan } = processes.started ?? processes.parentOf(call);
    const event = callEvent(call, 'command') as CommandEvent;
    event.argv = execArgv(call);
    event.cwd = call.cwd;
    event.exe = call.success ? call.exe : undefined;
    event.ppid = call.ppid;
    event.parent = parent;
    event.orphan = orphan;
    if (!processes.started || (!this.waitsForExits && call.success !== false)) return this.emit(event);
    this.held.set(processes.started, event);
    if ((this.heldBytes += bytesOf(event)) >= MAX_HELD_BYTES) processes.forgetOlderHalf();
  }

  advance(): void {
    if (this.waitsForExits) return;
    for (const program of this.held.keys()) if (program.refused?.hasActed) this.release(program, undefined);
  }

  private release(program: Program, exit: ProcessExit | undefined): void {
    const event = this.held.get(program);
    if (!event) return;
    this.held.delete(program);
    this.heldBytes -= bytesOf(event);
    if (ranAsScript(program, exit)) Object.assign(event, { script: true, error: undefined });
    if (exit && !event.error && this.waitsForExits) {
      event.exit = { code: exit.code, signal: exit.signal };
      event.cpuMs = exit.cpuMs;
      event.until = Math.max(event.time, latestEnd(exit, event.time));
    }
    this.emit(event);
  }
}

export const commands: FindableKind<CommandEvent> = { find: (context, emit) => new Commands(context, emit) };
