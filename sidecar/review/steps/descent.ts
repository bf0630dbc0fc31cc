// An effect belongs to the step that its process descends from.
import { posix } from 'node:path';
import { addTo } from '../../base/groups.js';
import { pathsOf } from '../kinds/file/event.js';
import type { ReviewEvent } from '../kinds/list.js';
import type { Drafts } from './drafts.js';
import { Placer, type Deed } from './placer.js';
import {
  birthsOf,
  descendants,
  firstArgv,
  firstProgram,
  isInteractiveShell,
  type Process,
  type ProcessTree,
} from './process-tree.js';
import { syntaxOf } from '../../formats/shell-syntax.js';
import type { Draft } from './step.js';

/** In format 1 a child shows itself only by its first call, and a job can make that after the next prompt. */
const FIRST_CALL_MS = 10;
const END_ERROR_MS = 100;
const LOGIN_MS = 500;

/** A shell on Kali that reads steps: the session's own, or one that a step started. */
interface ReadingShell {
  placer: Placer;
  /** Whose a deed is that none of its steps did. */
  otherwise: Draft | undefined;
}

/** Where the shell forked a process. `step` is absent if only each of its events can be placed, by its own words. */
type Birth = { reader: ReadingShell; time: number; step?: Draft; isPlaced: boolean; isOrphan: boolean };

function wordsOf(event: ReviewEvent): string[] {
  if (event.kind === 'command') return event.argv;
  if (event.kind === 'file')
    return pathsOf(event)
      .map((path) => posix.basename(path))
      .slice(-1);
  return 'targets' in event ? [`${event.targets[0]?.ports[0]?.[0]}`] : [];
}

function deedOf(event: ReviewEvent, time: number, needsWords = false): Deed {
  const series = event.kind === 'command' ? undefined : event.isFolded ? `folded ${event.kind}` : event.kind;
  return { time, words: wordsOf(event), series, needsWords };
}

export class Descent {
  /** Stands for the login scripts, which run before the first prompt. */
  readonly login: Draft | undefined;
  /** The steps that a shell on Kali read, so that the kernel's records are split by them. */
  readonly witnessed = new Set<Draft>();
  private readonly readers = new Map<Process, ReadingShell>();
  private readonly births = new Map<Process, Birth>();
  private readonly inner = new Map<Draft | undefined, Draft[]>();

  /** `whole` is the step of a one-shot. */
  constructor(
    private readonly tree: ProcessTree,
    { steps, firstPromptAt }: Drafts,
    private readonly whole: Draft | undefined,
  ) {
    for (const step of steps) addTo(this.inner, step.parent, step);
    const { shell } = tree;
    if (!shell) return;
    if (whole) {
      this.findShells(whole, [shell]);
      return;
    }
    const own = this.inner.get(undefined) ?? [];
    const [first] = own;
    // With no terminal there is no prompt, so input that came at once can have waited for the login scripts.
    const hasWaited = first?.delimitedBy === 'input' && first.start < shell.firstSeen + LOGIN_MS;
    const latest = hasWaited ? Math.min(first.latest, shell.firstSeen + LOGIN_MS) : firstPromptAt;
    // `$` lets it be any program.
    this.login = first && { ...first, command: '$', earliest: -Infinity, latest };
    this.addReader(shell, this.login ? [this.login, ...own] : [], undefined);
  }

  stepOf(event: ReviewEvent): Draft | undefined {
    const process = this.processOf(event);
    const own = process && this.readers.get(process);
    const isItsStart = event.kind === 'command' && event.ref === process?.shellRef;
    if (own && !isItsStart) {
      const step = own.placer.place(deedOf(event, event.time));
      if (step) return step;
    }
    const birth = process && this.birthAbove(process);
    if (!birth) return this.whole;
    const { reader, time, isPlaced, isOrphan } = birth;
    const step = isPlaced ? birth.step : reader.placer.place(deedOf(event, time, isOrphan));
    return step ?? reader.otherwise;
  }

  /**
   * When a shell forked the event's process or an ancestor of it, or else the event's own time. Nothing if the step that
   * it is placed in says all that the shell then ran, so that no line which is read later can take it.
   */
  doubtfulTimeOf(event: ReviewEvent): number | undefined {
    let child = this.processOf(event);
    const isShell = (process: Process): boolean => process === this.tree.shell || isInteractiveShell(process);
    if (!child || isShell(child)) return event.time;
    while (child.parent && !isShell(child.parent)) child = child.parent;
    const birth = child.parent && this.readers.has(child.parent) ? this.births.get(child) : undefined;
    return birth?.step && birth.reader.placer.says(birth.step, firstProgram(child)!) ? undefined : child.firstSeen;
  }

  private processOf(event: ReviewEvent): Process | undefined {
    return this.tree.find(event.actor?.pid ?? ('pid' in event ? event.pid : undefined), event.time);
  }

  private addReader(shell: Process, steps: Draft[], otherwise: Draft | undefined): void {
    const reader = { placer: new Placer(steps), otherwise };
    this.readers.set(shell, reader);
    for (const step of steps) this.witnessed.add(step);
    const born = birthsOf(shell).map(({ child, time, isExact }) => ({
      child,
      time,
      errorMs: isExact ? 0 : FIRST_CALL_MS,
      words: firstProgram(child),
    }));
    const running = born.filter((birth): birth is typeof birth & Deed => birth.words !== undefined);
    const placed = reader.placer.placeAll(running);
    for (const { child, time } of born) this.births.set(child, { reader, time, isPlaced: false, isOrphan: false });
    const children = new Map<Draft, Process[]>();
    running.forEach(({ child }, index) => {
      const step = placed[index];
      Object.assign(this.births.get(child)!, { step, isPlaced: true });
      if (step) addTo(children, step, child);
    });
    for (const child of shell.children.filter(({ isOrphan }) => isOrphan)) {
      const words = firstProgram(child);
      const step = words && reader.placer.place({ time: child.firstSeen, words, needsWords: true });
      this.births.set(child, { reader, time: child.firstSeen, step, isPlaced: words !== undefined, isOrphan: true });
    }
    for (const [step, own] of children) {
      takeExit(step, own);
      this.findShells(step, own);
    }
  }

  /** The lines that were entered in a step go to the shell below it that was alive then, such as that of `sudo -i`. */
  private findShells(step: Draft, tops: Process[]): void {
    const inner = this.inner.get(step);
    if (!inner) return;
    const shells = tops.flatMap((top) => [...descendants(top)].filter(isInteractiveShell));
    const isReading = ({ firstSeen, end = Infinity }: Process, { start }: Draft): boolean =>
      firstSeen <= start && start <= end + END_ERROR_MS;
    const byShell = new Map<Process, Draft[]>();
    for (const line of inner) {
      const shell = shells.findLast((each) => isReading(each, line));
      if (shell) addTo(byShell, shell, line);
    }
    for (const [shell, lines] of byShell) this.addReader(shell, lines, step);
  }

  /** The birth of the process, or of its nearest ancestor that a shell which reads steps forked. */
  private birthAbove(process: Process): Birth | undefined {
    const below = [];
    let at: Process | undefined = process;
    for (; at && !this.births.has(at); at = at.parent) below.push(at);
    const birth = at && this.births.get(at);
    if (birth) for (const each of below) this.births.set(each, birth);
    return birth;
  }
}

/** A command that is one program has that program's exit status. */
function takeExit(step: Draft, [child, ...others]: Process[]): void {
  const { isSimple } = syntaxOf(step.command);
  const name = posix.basename(/^\s*(?:\w+=\S* +)*(\S+)/.exec(step.command)?.[1] ?? '');
  const isNamed = firstArgv(child!)
    .slice(0, 2)
    .some((word) => posix.basename(word) === name);
  if (isSimple && isNamed && others.length === 0 && child!.exit && child!.end! <= step.end + END_ERROR_MS)
    step.exit ??= child!.exit;
}
