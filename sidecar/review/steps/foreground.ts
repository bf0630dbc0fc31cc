import { COARSE_MS } from '../../base/clock.js';
import { descendants, isInteractiveShell, type Process, type ProcessTree } from './process-tree.js';

/** Accounting counts hundredths of a second, and audit's clock lags. */
const END_ERROR_MS = 3 * COARSE_MS;

/** What the kernel's records say was running under a channel's shell. They say nothing without that shell's exec. */
export class Foreground {
  private readonly children: Process[];
  /** The children before this index are those of earlier steps. */
  private skipped = 0;
  private readonly shells = new Map<Process, Process[]>();

  constructor(private readonly tree: ProcessTree) {
    this.children =
      tree.shell?.children.filter(({ isOrphan }) => !isOrphan).sort((a, b) => a.firstSeen - b.firstSeen) ?? [];
  }

  /** Whether a program that was started since `since` still ran at `time`. Undefined if the records cannot tell. */
  isRunning(since: number, time: number): boolean | undefined {
    if (!this.tree.shell) return undefined;
    const running = this.running(since, time);
    if (running.some(({ end }) => end !== undefined && end > time + END_ERROR_MS)) return true;
    return running.length > 0 ? undefined : false;
  }

  /** The shells among them, or below them, that read commands. One that may just have ended counts only with `orJustEnded`. */
  shellsRunning(since: number, time: number, orJustEnded: boolean): Process[] {
    const isAlive = ({ firstSeen, end }: Process): boolean =>
      firstSeen <= time &&
      (end === undefined ? orJustEnded : end > time + (orJustEnded ? -END_ERROR_MS : END_ERROR_MS));
    return this.running(since, time).flatMap((child) => this.shellsUnder(child).filter(isAlive));
  }

  private shellsUnder(child: Process): Process[] {
    if (!this.shells.has(child)) this.shells.set(child, [...descendants(child)].filter(isInteractiveShell));
    return this.shells.get(child)!;
  }

  /** `since` never moves back. */
  private running(since: number, time: number): Process[] {
    const { children } = this;
    while ((children[this.skipped]?.firstSeen ?? Infinity) < since) this.skipped++;
    const running = [];
    for (let index = this.skipped; (children[index]?.firstSeen ?? Infinity) <= time; index++) {
      if ((children[index]!.end ?? Infinity) > time - END_ERROR_MS) running.push(children[index]!);
    }
    return running;
  }
}
