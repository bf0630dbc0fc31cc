import { posix } from 'node:path';
import { FORKS, type Kin } from '../analysis/lineage.js';
import { PID_REUSE_MS, type Processes } from '../analysis/processes.js';
import { argvOf, execArgv, type Call } from '../model/call.js';
import type { Command, Exit } from '../model/event.js';
import { latestEnd } from '../model/exits.js';

/** One process of a channel. Times are epoch milliseconds. A day has a hundred thousand, so each holds little. */
export interface Process {
  pid: number;
  parent: Process | undefined;
  /** Its parent had exited, so `parent` is only the nearest certain ancestor. */
  isOrphan: boolean;
  children: readonly Process[];
  firstSeen: number;
  forks: readonly number[];
  /** What its first exec ran. Arguments are one string, in which each ends with a NUL. */
  first: string | Command | undefined;
  /** The ref of its last exec, if that was of a shell that reads commands. */
  shellRef: string | undefined;
  exit: Exit | undefined;
  /** At the latest, if accounting says. */
  end: number | undefined;
  /** The process that had its pid before it. */
  earlier: Process | undefined;
}

/** Pids start again from the bottom only past this. */
const LOWEST_PID_MAX = 32_000;
const SHELLS = /^-?(?:ba|da|z|k|a|fi|tc|c)?sh$/;
const NONE: readonly never[] = [];
const SUCCESS: Exit = { code: 0, signal: null };

/** Most processes have no children, and share one empty list. */
function appended<Item>(list: readonly Item[], item: Item): readonly Item[] {
  if (list === NONE) return [item];
  (list as Item[]).push(item);
  return list;
}

/** The arguments of its first exec. */
export function firstArgv({ first }: Process): string[] {
  if (typeof first === 'string') return first.split('\0').slice(0, -1);
  return first && !('program' in first) ? argvOf(first) : [];
}

/** Whether it is a shell that reads commands, and was given none. */
export const isInteractiveShell = ({ shellRef }: Process): boolean => shellRef !== undefined;

const readsCommands = (argv: string[]): boolean =>
  SHELLS.test(posix.basename(argv[0] ?? '')) && argv.slice(1).every((word) => /^(?:--\w+|-[^c]*)$/.test(word));

/** The process and all below it, nearest first. */
export function* descendants(top: Process): Generator<Process> {
  const queue = [top];
  for (const process of queue) {
    yield process;
    for (const child of process.children) queue.push(child);
  }
}

/** The arguments of the first program that it, or a child of it, ran. */
export function firstProgram(top: Process): string[] | undefined {
  for (const process of descendants(top)) if (process.first !== undefined) return firstArgv(process);
  return undefined;
}

/** Pids wrap. */
const isBetween = (first: number, pid: number, last: number): boolean => (pid - first) >>> 0 < (last - first) >>> 0;

/** Children in the order of their births, which is that of their pids until those wrap. */
function inOrderOfBirth(children: Process[]): Process[] {
  let [round, highest] = [0, 0];
  const ranked = children
    .toSorted((a, b) => a.firstSeen - b.firstSeen)
    .map((child) => {
      if (highest > LOWEST_PID_MAX && child.pid < highest / 4) [round, highest] = [round + 1, 0];
      const isFromBefore =
        round > 0 && highest > 0 && child.pid > highest + LOWEST_PID_MAX / 2 && highest < LOWEST_PID_MAX / 4;
      if (!isFromBefore) highest = Math.max(highest, child.pid);
      return { child, round: round - Number(isFromBefore) };
    });
  return ranked.sort((a, b) => a.round - b.round || a.child.pid - b.child.pid).map(({ child }) => child);
}

/**
 * When each child was forked, oldest first. A subshell can wait long before its first audited call, and a fork's record has
 * no pid of the host's, so forks and children are paired by their order. Format 1 has no forks.
 */
export function birthsOf({ children, forks }: Process): { child: Process; time: number; isExact: boolean }[] {
  let next = forks.length - 1;
  const births = inOrderOfBirth(children.filter(({ isOrphan }) => !isOrphan))
    .reverse()
    .map((child) => {
      let fork = next;
      while (fork >= 0 && forks[fork]! > child.firstSeen) fork--;
      if (fork >= 0) next = fork - 1;
      return { child, time: forks[fork] ?? child.firstSeen, isExact: fork >= 0 };
    });
  return births.reverse();
}

/** The processes of one SSH channel, under its shell. */
export class ProcessTree {
  /** What the wrapper started, if that exec is in the evidence. */
  shell: Process | undefined;
  /** The ref of that exec. */
  startRef: string | undefined;
  wrapperPid: number | undefined;
  /** Whether accounting has given the end of any of them. */
  hasExits = false;
  /** Rises with each fork, exec and exit. */
  version = 0;
  /** The channel is known to be one step, so a finished run needs only its shell. */
  isOneStep = false;
  /** The latest of each pid. */
  private readonly byPid = new Map<number, Process>();
  private readonly byKin = new WeakMap<Kin, Process>();
  private hasRun = false;
  private readonly unended = new Map<Process, Call['exitOf']>();

  constructor(private readonly isLive = false) {}

  see(call: Call, processes: Processes): void {
    const { pid, time } = call;
    if (pid === undefined || call.ppid === undefined || (this.isOneStep && this.hasRun && !this.isLive)) return;
    const kin = processes.lineage.of(call);
    const process = this.living(pid, time) ?? this.add(call, pid, ...this.parentOf(call, kin));
    if (kin) this.byKin.set(kin, process);
    const { started } = processes;
    const isFork = FORKS.has(call.syscall) && call.success;
    if (isFork) process.forks = appended(process.forks, time);
    if (isFork || started) this.version++;
    if (!started) return;
    const { command, ref } = started.actor;
    process.first ??= 'argv' in command ? [...command.argv, ''].join('\0') : command;
    process.shellRef = readsCommands(execArgv(call)) ? ref : undefined;
    if (!this.hasRun && posix.basename(call.exe ?? '') === 'bash')
      [this.shell, this.startRef, this.wrapperPid] = [process, ref, call.ppid];
    this.hasRun = true;
  }

  /** On a live run a process's end becomes known after its calls. With `isLast`, no more are looked for. */
  findExits(isLast: boolean): void {
    for (const [process, exitOf] of this.unended) if (this.findExit(process, exitOf)) this.unended.delete(process);
    if (isLast) this.unended.clear();
  }

  /** Lets go of all but the shell. */
  prune(): void {
    this.byPid.clear();
    if (this.shell) Object.assign(this.shell, { parent: undefined, children: NONE, forks: NONE });
  }

  /** The process that had this pid then. */
  find(pid: number | undefined, time: number): Process | undefined {
    let process = this.byPid.get(pid ?? -1);
    while (process?.earlier && process.firstSeen > time) process = process.earlier;
    return process;
  }

  private living(pid: number, time: number): Process | undefined {
    const process = this.byPid.get(pid);
    return process && time <= (process.end ?? Infinity) + PID_REUSE_MS ? process : undefined;
  }

  private parentOf(call: Call, kin: Kin | undefined): [parent: Process | undefined, isOrphan: boolean] {
    const { ppid = 0, time } = call;
    const parent = this.living(ppid, time);
    if (parent || !this.shell) return [parent, false];
    // In format 1 a subshell makes no call of its own. Accounting tells it from Kali's init, which adopts orphans.
    // Until it has ended, only its pid does, which was given out between the shell's and its child's.
    const isSubshell =
      call.format === 1 && (call.exitOf(ppid, time) ?? (this.isLive && isBetween(this.shell.pid, ppid, call.pid!)));
    if (isSubshell) return [this.add(call, ppid, this.shell, false), false];
    return [(kin?.parent && this.byKin.get(kin.parent)) ?? this.shell, true];
  }

  private add({ time, exitOf }: Call, pid: number, parent: Process | undefined, isOrphan: boolean): Process {
    const process: Process = {
      pid,
      parent,
      isOrphan,
      children: NONE,
      firstSeen: time,
      forks: NONE,
      first: undefined,
      shellRef: undefined,
      exit: undefined,
      end: undefined,
      earlier: this.byPid.get(pid),
    };
    if (!this.findExit(process, exitOf) && this.isLive) this.unended.set(process, exitOf);
    this.version++;
    if (parent) parent.children = appended(parent.children, process);
    this.byPid.set(pid, process);
    return process;
  }

  private findExit(process: Process, exitOf: Call['exitOf']): boolean {
    const exit = exitOf(process.pid, process.firstSeen);
    if (!exit) return false;
    const { code, signal } = exit;
    process.exit = code === 0 && signal === null ? SUCCESS : { code, signal };
    process.end = latestEnd(exit, process.firstSeen);
    this.version++;
    return (this.hasExits = true);
  }
}
