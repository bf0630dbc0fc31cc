import { errorOf, execArgv, isExec, processKey, refOf, type Call } from '../model/call.js';
import type { Actor, Command } from '../model/event.js';
import { latestEnd, type ProcessExit } from '../model/exits.js';
import { Lineage } from './lineage.js';
import { Servers } from './servers.js';

/** Past this many, the older half are forgotten, and what one does later is shown under its program's name. */
const MAX_KNOWN_PROCESSES = 20_000;
const MAX_COPIED_CHARACTERS = 512;
/** This long after a process ended, its pid is taken to be another one's. */
export const PID_REUSE_MS = 1000;

/** One process, from an exec until its next exec or its end. */
export interface Program {
  actor: Actor;
  time: number;
  comm: string | undefined;
  /** The command that started it, through any subshells. */
  parent: Actor | undefined;
  /** Its parent had exited, so `parent` is the nearest command that it is known to descend from. */
  orphan: true | undefined;
  exit: ProcessExit | undefined;
  exitOf: Call['exitOf'];
  /** The kernel refused the file for having no `#!` line or known format. A shell then runs it as a script. */
  refused?: { file: string; hasActed: boolean };
}

/** `exit` is the process's, if this was its last program and accounting has the record. */
type OnEnd = (program: Program, exit: ProcessExit | undefined) => void;

const goneAt = ({ exit, time }: Program): number => (exit ? latestEnd(exit, time) + PID_REUSE_MS : Infinity);

/** A record that has been read again is another object. */
const isSameExit = (a: ProcessExit | undefined, b: ProcessExit | undefined): boolean =>
  a === b || (a?.start === b?.start && a?.elapsedMs === b?.elapsedMs && a?.cpuMs === b?.cpuMs && a?.code === b?.code);

function commandOf(call: Call): Command {
  const argv = execArgv(call);
  const length = argv.reduce((sum, argument) => sum + argument.length + 1, 0);
  return length > MAX_COPIED_CHARACTERS ? { execAt: call.at } : { argv };
}

/** Knows what each pid is running, and what started it. */
export class Processes {
  readonly lineage = new Lineage();
  readonly servers = new Servers();
  /** The program that the latest call started, if it did. */
  started: Program | undefined;
  private readonly known = new Map<string, Program>();
  /** The session of each key that has been added, until that session has ended. */
  private readonly recent = new Map<string, string | null>();
  private readonly listeners: OnEnd[] = [];
  private refusedCount = 0;

  onEnd(listener: OnEnd): void {
    this.listeners.push(listener);
  }

  /** Every call comes here first. Format 1 has no forks, so there a parent is known only by its exec. */
  see(call: Call): void {
    if (call.format > 1 && call.ppid !== undefined) this.lineage.see(call);
    call.server = this.servers.see(call);
    if (this.refusedCount > 0) this.noteScriptActivity(call);
    const starts = isExec(call) && (call.success !== false || errorOf(call) === 'ENOEXEC');
    this.started = starts ? this.start(call) : undefined;
  }

  /** Who made a call. A child that has not called exec still runs its parent's command. */
  actorOf(call: Call): Actor {
    const pid = call.pid ?? 0;
    const own = this.find(call, pid);
    const parent = own ? undefined : this.find(call, call.ppid);
    const actor =
      own?.actor ?? this.lineage.of(call)?.actor ?? (parent?.comm === call.comm ? parent?.actor : undefined);
    if (!actor) return { pid, command: { program: call.exe ?? call.comm ?? '?' } };
    return actor.pid === pid ? actor : { pid, command: actor.command, ref: actor.ref };
  }

  /** The command from which an exec is made. */
  parentOf(call: Call): Pick<Program, 'parent' | 'orphan'> {
    const kin = this.lineage.of(call);
    return {
      parent: kin?.actor ?? (this.find(call, call.pid) ?? this.find(call, call.ppid))?.actor,
      orphan: kin?.orphan,
    };
  }

  /** When the caller had ended at the latest, if accounting says so by now. */
  endOf(call: Call): () => number | undefined {
    const { pid = 0, exitOf } = call;
    const { time } = this.find(call, pid) ?? call;
    return () => {
      const exit = exitOf(pid, time);
      return exit && latestEnd(exit, time);
    };
  }

  /** Lets go of the processes that ended within the session that was just read, and keeps those that may act later. */
  sessionEnded(session: string, lastTime: number): void {
    for (const [key, owner] of this.recent) {
      if (owner !== session && owner !== null) continue;
      this.recent.delete(key);
      if (this.known.get(key)!.exit?.isLate !== false) continue;
      this.release(key, true);
      // No later record can name a process that had ended before the session's last call.
      if (owner !== null) this.lineage.forget(key, lastTime + PID_REUSE_MS);
    }
  }

  /** Lets go of the processes that have ended by this time, which at the end of the evidence is all. */
  advance(completeUpTo: number): void {
    for (const [key, program] of this.known) {
      program.exit ??= program.exitOf(program.actor.pid, program.time);
      if (goneAt(program) <= completeUpTo + PID_REUSE_MS) this.release(key, true);
    }
  }

  /** Lets go of the older half, whether or not they have ended. */
  forgetOlderHalf(): void {
    for (const key of [...this.known.keys()].slice(0, this.known.size >> 1)) this.release(key, true);
  }

  private start(call: Call): Program {
    const { pid = 0, time, exitOf } = call;
    const key = processKey(call);
    const actor = { pid, command: commandOf(call), ref: refOf(call) };
    const exit = exitOf(pid, time);
    const { parent, orphan } = this.parentOf(call);
    const refused = call.success === false ? { file: execArgv(call)[0]!, hasActed: false } : undefined;
    const program: Program = { actor, time, comm: call.comm, parent, orphan, exit, exitOf, refused };
    if (refused) this.refusedCount++;
    const before = this.known.get(key);
    if (before?.refused && !before.refused.hasActed && before === this.find(call, pid)) program.parent = before.parent;
    if (before) this.release(key, !isSameExit((before.exit ??= exitOf(pid, before.time)), exit));
    const kin = this.lineage.of(call);
    if (kin) {
      kin.actor = actor;
      kin.orphan = undefined;
      kin.ran = true;
      kin.until = exit && goneAt(program);
    }
    if (this.known.size >= MAX_KNOWN_PROCESSES) this.forgetOlderHalf();
    this.known.set(key, program);
    this.recent.set(key, call.owner.session);
    return program;
  }

  /** bash runs a script with no `#!` line in the same process. dash and execvp(3) hand it to /bin/sh. */
  private noteScriptActivity(call: Call): void {
    const [own, parent] = [this.find(call, call.pid)?.refused, this.find(call, call.ppid)?.refused];
    if (parent) parent.hasActed = true;
    if (own && call.success && call.syscall !== 'exit_group') own.hasActed ||= call.argv?.includes(own.file) ?? true;
  }

  private find(call: Call, pid: number | undefined): Program | undefined {
    const program = this.known.get(processKey(call, pid));
    return program && call.time <= goneAt(program) ? program : undefined;
  }

  private release(key: string, hasEnded: boolean): void {
    const program = this.known.get(key)!;
    this.known.delete(key);
    this.recent.delete(key);
    if (program.refused) this.refusedCount--;
    for (const listener of this.listeners) listener(program, hasEnded ? program.exit : undefined);
  }
}
