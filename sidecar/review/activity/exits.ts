import { constants } from 'node:os';
import type { OnProblem } from '../../evidence/chunks.js';
import { readPacct } from '../../sources/pacct/record.js';
import type { Exit } from './row.js';

export interface ProcessExit extends Exit {
  /** Epoch milliseconds, to the second. */
  start: number;
  elapsedMs: number;
  cpuMs: number;
}

/** Accounting gives a start in whole seconds that can be one off, and audit's clock moves only at a tick. */
const START_ERROR_MS = 1050;
const SIGNALS = new Map(
  Object.entries(constants.signals)
    .reverse()
    .map(([name, number]) => [number, name]),
);

/** Accounting records, found by pid and time, since pids are reused. */
export class Exits {
  private readonly byPid = new Map<number, ProcessExit[]>();

  constructor(files: string[], onProblem: OnProblem) {
    for (const file of files) {
      for (const { pid, start, elapsedMs, userMs, systemMs, exitCode, signal, flags } of readPacct(file, onProblem)) {
        if (flags.forkedOnly) continue;
        const name = signal === null ? null : (SIGNALS.get(signal) ?? `signal ${signal}`);
        const exit = { code: exitCode, signal: name, start: start * 1000, elapsedMs, cpuMs: userMs + systemMs };
        const known = this.byPid.get(pid);
        if (known) known.push(exit);
        else this.byPid.set(pid, [exit]);
      }
    }
  }

  /** The end of the process that had this pid at this time. */
  find(pid: number, time: number): ProcessExit | undefined {
    const alive = ({ start, elapsedMs }: ProcessExit): boolean =>
      start - START_ERROR_MS <= time && time <= start + elapsedMs + START_ERROR_MS;
    return this.byPid.get(pid)?.find(alive);
  }
}

/** The latest that a process can have ended: it was forked before its exec, and within a second of `start`. */
export const latestEnd = ({ start, elapsedMs }: ProcessExit, execTime: number): number =>
  Math.min(execTime, start + START_ERROR_MS) + elapsedMs;
