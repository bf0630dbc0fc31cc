import { isDeepStrictEqual } from 'node:util';
import { shorten } from '../present/format.js';
import type { Redactor } from '../redact/redactor.js';
import { errorOf, keyOf, rowOf, type Call } from './call.js';
import { latestEnd, type Exits, type ProcessExit } from './exits.js';
import { Lineage } from './lineage.js';
import type { Actor, Emit, Row } from './row.js';
import { shellQuote } from '../../base/quote.js';

/** Past either, the oldest is forgotten, and what it does later is shown under its program's name. */
const MAX_KNOWN_PROCESSES = 20_000;
const MAX_KNOWN_CHARACTERS = 12 * 1024 * 1024;
const MAX_ACTOR_CHARACTERS = 120;
/** This long after a process ended, its pid is taken to be another one's. */
const PID_REUSE_MS = 1000;

interface Process {
  /** As JSON. It is held back, because an exit belongs to a process's last exec alone. */
  row: string;
  time: number;
  actor: Actor;
  comm: string | undefined;
  exit: ProcessExit | undefined;
}

const quote = (word: string): string => (/^[\w@%+=:,./[\]-]+$/.test(word) ? word : shellQuote(word));
const goneAt = (exit: ProcessExit, execTime: number): number => latestEnd(exit, execTime) + PID_REUSE_MS;

/** Turns execs into rows, and remembers what each pid is running. */
export class Processes {
  private readonly known = new Map<string, Process>();
  /** Keys added since `retire` was last called. */
  private readonly recent = new Set<string>();
  private readonly lineage = new Lineage();
  private characters = 0;

  constructor(
    private readonly redactor: Redactor,
    private readonly emit: Emit,
  ) {}

  /** Every call comes here first. Format 1 has no forks, so there a parent is known only by its exec. */
  see(call: Call): void {
    if (call.format > 1 && call.ppid !== undefined) this.lineage.see(call);
  }

  exec(call: Call, exit: ProcessExit | undefined): void {
    // A search of PATH fails once for each folder.
    if (errorOf(call) === 'ENOENT') return;
    const argv = this.redactor.argv(call.argv ?? [call.paths[0]?.name ?? call.exe ?? '?']);
    const kin = this.lineage.of(call);
    const row = rowOf(call, 'command', argv.map(quote).join(' '), {
      argv,
      cwd: call.cwd && this.redactor.text(call.cwd),
      // A program chooses the name that it gives in argv[0].
      exe: call.success && call.exe ? this.redactor.text(call.exe) : undefined,
      ppid: call.ppid,
      parent: kin?.actor ?? (this.find(call, call.pid) ?? this.find(call, call.ppid))?.actor,
      orphan: kin?.orphan,
    });
    if (call.success === false) return this.emit(row);

    const key = keyOf(call);
    const before = this.known.get(key);
    if (before) this.release(key, before, !isDeepStrictEqual(before.exit, exit));
    // A slice of the log would keep its whole chunk alive.
    const [command, comm] = JSON.parse(
      JSON.stringify([shorten(row.text, MAX_ACTOR_CHARACTERS), call.comm]),
    ) as string[];
    const actor = { pid: call.pid ?? 0, command: command!, ref: row.ref };
    if (kin) Object.assign(kin, { actor, orphan: undefined, ran: true, until: exit && goneAt(exit, row.time) });
    const process = { row: JSON.stringify(row), time: row.time, actor, comm: comm ?? undefined, exit };
    this.known.set(key, process);
    this.recent.add(key);
    this.characters += process.row.length;
    if (this.known.size >= MAX_KNOWN_PROCESSES || this.characters >= MAX_KNOWN_CHARACTERS)
      this.flush(this.known.size >> 1);
  }

  /** Who made a call. A child that has not called exec still runs its parent's command. */
  actorOf(call: Call): Actor {
    const pid = call.pid ?? 0;
    const own = this.find(call, pid);
    const parent = own ? undefined : this.find(call, call.ppid);
    const process = own ?? (parent?.comm === call.comm ? parent : undefined);
    const actor = own?.actor ?? this.lineage.of(call)?.actor ?? process?.actor;
    return actor ? { ...actor, pid } : { pid, command: this.redactor.text(call.exe ?? call.comm ?? '?') };
  }

  /** When the caller had ended at the latest, if accounting says. */
  endOf(call: Call): number | undefined {
    const process = this.find(call, call.pid);
    return process?.exit && latestEnd(process.exit, process.time);
  }

  /** Emits the rows of the processes that ended within a session, by its `exits`, and keeps those that may act later. */
  retire(exits: Exits): void {
    for (const key of this.recent) {
      const process = this.known.get(key)!;
      if (exits.find(process.actor.pid, process.time)) this.release(key, process, true);
    }
    this.recent.clear();
  }

  /** Emits the rows of all but the newest `keep` processes. */
  flush(keep = 0): void {
    for (const [key, process] of this.known) {
      if (this.known.size <= keep) return;
      this.release(key, process, true);
    }
  }

  private find(call: Call, pid: number | undefined): Process | undefined {
    const process = this.known.get(keyOf(call, pid));
    const reused = process?.exit && call.time > goneAt(process.exit, process.time);
    return reused ? undefined : process;
  }

  private release(key: string, { row: json, exit }: Process, ended: boolean): void {
    const row = JSON.parse(json) as Row;
    this.characters -= json.length;
    this.known.delete(key);
    this.recent.delete(key);
    if (ended && exit) {
      row.exit = { code: exit.code, signal: exit.signal };
      row.cpuMs = exit.cpuMs;
      row.until = Math.max(row.time, latestEnd(exit, row.time));
    }
    this.emit(row);
  }
}
