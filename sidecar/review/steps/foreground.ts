import { posix } from 'node:path';
import { COARSE_MS } from '../../base/clock.js';
import { firstIndex } from '../../base/sorted.js';
import { descendants, firstProgram, isInteractiveShell, type Process, type ProcessTree } from './process-tree.js';

/** Accounting counts hundredths of a second, and audit's clock lags. */
const END_ERROR_MS = 3 * COARSE_MS;
/** A foreground program is among the shell's latest children. */
const MAX_CHILDREN = 256;
/** The recorder sees a line's echo at most this long after the shell has read it. */
export const ECHO_MS = 500;

/** The command that the shell read last, and the earliest that it can have forked for it. */
export interface Running {
  command: string;
  since: number;
}

/** What the kernel's records say was running under a channel's shell. They say nothing without that shell's exec. */
export class Foreground {
  private children: Process[] = [];
  private readonly shells = new Map<Process, Process[]>();
  /** A process that accounting has no record of is still running. */
  private isLive = false;

  constructor(private readonly tree: ProcessTree) {}

  /** Call it when the tree has changed. */
  update(isLive: boolean): void {
    const children = this.tree.shell?.children ?? [];
    this.children = children.filter(({ isOrphan }) => !isOrphan).sort((a, b) => a.firstSeen - b.firstSeen);
    this.shells.clear();
    this.isLive = isLive && this.tree.hasExits;
  }

  /** Whether a program of the command still ran at `time`. Undefined if the records cannot tell. */
  isRunning(running: Running, time: number): boolean | undefined {
    if (!this.tree.shell) return undefined;
    const alive = this.aliveAt(running, time);
    if (alive.some(({ end }) => (end === undefined ? this.isLive : end > time + END_ERROR_MS))) return true;
    return alive.length > 0 ? undefined : false;
  }

  /** Whether a shell that reads commands ran under it. One that may just have ended counts only with `orJustEnded`. */
  hasShell(running: Running, time: number, orJustEnded: boolean): boolean {
    const isAlive = ({ firstSeen, end }: Process): boolean =>
      firstSeen <= time - COARSE_MS &&
      (end === undefined ? orJustEnded : end > time + (orJustEnded ? -END_ERROR_MS : END_ERROR_MS));
    return this.aliveAt(running, time).some((child) => this.shellsUnder(child).some(isAlive));
  }

  private shellsUnder(child: Process): Process[] {
    if (!this.shells.has(child)) this.shells.set(child, [...descendants(child)].filter(isInteractiveShell));
    return this.shells.get(child)!;
  }

  /** A child that has only just appeared may be the next command's, unless this one names it. */
  private aliveAt({ command, since }: Running, time: number): Process[] {
    const { children } = this;
    const isNamed = (child: Process): boolean =>
      (firstProgram(child) ?? [])
        .slice(0, 2)
        .some((word) => !word.startsWith('-') && command.includes(posix.basename(word)));
    const from = firstIndex(children, ({ firstSeen }) => firstSeen >= since);
    const to = firstIndex(children, ({ firstSeen }) => firstSeen > time);
    return children
      .slice(Math.max(from, to - MAX_CHILDREN), to)
      .filter(
        (child) =>
          (child.end ?? Infinity) > time - END_ERROR_MS && (child.firstSeen < time - ECHO_MS || isNamed(child)),
      );
  }
}
