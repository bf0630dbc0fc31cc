// Which of a shell's steps forked a child, or made a call of the shell's own.
import { posix } from 'node:path';
import { firstIndex } from '../../base/sorted.js';
import { syntaxOf } from '../../formats/shell-syntax.js';
import type { Draft } from './step.js';

/** What the shell did. `words` are those of the program that the child ran, or the names that a call used. */
export interface Deed {
  time: number;
  words: string[];
  /** One act can be several events, such as a connect and its flow. Repeats are counted within each series. */
  series?: string;
  /** It can have been this much earlier. */
  errorMs?: number;
  /** Nothing but its words can place it: its parent is not certain. */
  needsWords?: boolean;
}

/** Steps that were read in quick succession are told apart by their text, but no more than this many. */
const MAX_CANDIDATES = 2000;
const MAX_WORDS = 64;
/** On a busy virtual machine audit's clock can lag by several ticks. */
export const MAX_LAG_MS = 50;
const BUILTINS = new Set(
  'cd echo printf export unset set true false : pwd alias read umask test type wait jobs'.split(' '),
);

/** How well a step's text accounts for a deed: not at all, by some of its words or none, or by all of them. */
type Fit = 'excluded' | { shared: Set<string> } | 'whole';

interface Text {
  counts: Map<string, number>;
  /** The same for what can name a program or a file that the shell opens. */
  names: Map<string, number>;
  /** Its one word that names a program, if it has no more, and no variable or pattern. That can still be an alias. */
  onlyProgram: string | undefined;
  hasLoop: boolean;
  /** How often it has been given each program. */
  given: Map<string, number>;
}

const tokensOf = (text: string): string[] => text.replace(/['"\\]/g, '').match(/[\p{L}\p{N}_.-]+/gu) ?? [];

function countsOf(tokens: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const token of tokens) counts.set(token, (counts.get(token) ?? 0) + 1);
  return counts;
}

/** Quoted text, or an `echo` or `printf` with its arguments up to a redirection or a substitution. */
const QUOTED_OR_PRINTED =
  /\\.|'[^']*'|"[^"]*"|(?<=^|[\n;&|({] ?|(?:do|then|else) )(echo|printf) (?:'[^']*'|"[^"`(]*"|\\.|[^\n\\'"`;&|()<>]){0,4096}/g;

/** What a line only prints names no program that it runs. */
const withoutPrinted = (command: string): string =>
  command.replace(QUOTED_OR_PRINTED, (all, builtin?: string) => (builtin ? `${builtin} ` : all));

/** The kernel puts a script's interpreter before its name. */
function namesOf({ words: [first = '', second] }: Deed): string[] {
  return [first, ...(first.startsWith('/') && second ? [second] : [])].map(
    (word) => tokensOf(posix.basename(word))[0] ?? '',
  );
}

const countedAs = ({ series }: Deed, name: string): string => (series ? `${series} ${name}` : name);

/**
 * The one step that is not excluded, or the one that has every word which any other has, and more, or else the one that
 * has a word which no other step of the shell has.
 */
function bestByPart(fits: Map<number, Fit>, isRare: (token: string) => boolean): number | undefined {
  const possible = [...fits].flatMap(([index, fit]) => (typeof fit === 'string' ? [] : [{ index, ...fit }]));
  const [best, ...others] = possible.sort((a, b) => b.shared.size - a.shared.size);
  const isBelow = ({ shared }: { shared: Set<string> }): boolean =>
    shared.size < best!.shared.size && [...shared].every((token) => best!.shared.has(token));
  if (others.every(isBelow)) return best?.index;
  const marked = possible.filter(({ shared }) => [...shared].some(isRare));
  return marked.length === 1 ? marked[0]!.index : undefined;
}

export class Placer {
  private readonly texts = new Map<Draft, Text>();
  private stepsByToken: Map<string, number> | undefined;

  /** `steps` are in the order in which the shell read them. */
  constructor(private readonly steps: Draft[]) {}

  /** A shell runs its steps in order, so a deed between two that are placed lies between their steps. */
  placeAll(deeds: Deed[]): (Draft | undefined)[] {
    const sure = deeds.map((deed) => this.choose(deed, 0, Infinity, false));
    const ceilings: number[] = [];
    for (let index = deeds.length - 1, next = Infinity; index >= 0; index--)
      ceilings[index] = next = sure[index] ?? next;
    let floor = 0;
    return deeds.map((deed, index) => {
      const chosen = sure[index] ?? this.choose(deed, floor, ceilings[index]!, true);
      floor = chosen ?? floor;
      return this.steps[chosen ?? -1];
    });
  }

  place(deed: Deed): Draft | undefined {
    return this.steps[this.choose(deed, 0, Infinity, true) ?? -1];
  }

  /** Whether the step's text has all of these words. */
  says(step: Draft, words: string[]): boolean {
    return this.fitOf({ time: step.start, words }, step) === 'whole';
  }

  private choose(deed: Deed, floor: number, ceiling: number, byPart: boolean): number | undefined {
    const { steps } = this;
    const fits = new Map<number, Fit>();
    const first = Math.max(
      floor,
      firstIndex(steps, ({ latest }) => latest >= deed.time - (deed.errorMs ?? 0)),
    );
    for (let index = first; index <= ceiling && (steps[index]?.earliest ?? Infinity) <= deed.time; index++) {
      if (fits.set(index, this.fitOf(deed, steps[index]!)).size > MAX_CANDIDATES) return undefined;
    }
    const whole = [...fits.keys()].filter((index) => fits.get(index) === 'whole');
    if (whole.length === 0) whole.push(...this.justAfter(deed, first + fits.size, ceiling));
    let chosen: number | undefined;
    if (whole.length > 0) chosen = this.firstWithRoom(deed, whole);
    else if (!deed.needsWords) chosen = fits.size === 1 ? first : byPart ? bestByPart(fits, this.isRare) : undefined;
    if (chosen === undefined) return undefined;
    const { given } = this.textOf(steps[chosen]!);
    for (const name of namesOf(deed)) given.set(countedAs(deed, name), (given.get(countedAs(deed, name)) ?? 0) + 1);
    return chosen;
  }

  private readonly isRare = (token: string): boolean => {
    if (!this.stepsByToken) {
      const counts = (this.stepsByToken = new Map<string, number>());
      for (const step of this.steps)
        for (const each of this.textOf(step).counts.keys()) counts.set(each, (counts.get(each) ?? 0) + 1);
    }
    return this.stepsByToken.get(token) === 1;
  };

  /** The steps from `index` on that say all of the deed, and were read after it only by a lagging clock. */
  private *justAfter(deed: Deed, index: number, ceiling: number): Generator<number> {
    const last = Math.min(ceiling, index + MAX_CANDIDATES);
    for (; index <= last && (this.steps[index]?.earliest ?? Infinity) <= deed.time + MAX_LAG_MS; index++)
      if (this.fitOf(deed, this.steps[index]!) === 'whole') yield index;
  }

  /** Of steps that fit alike, such as one command entered twice, it is the first that has yet to run the program. */
  private firstWithRoom(deed: Deed, tied: number[]): number | undefined {
    if (tied.length === 1) return tied[0];
    for (const index of tied) {
      const { names, given, hasLoop } = this.textOf(this.steps[index]!);
      if (namesOf(deed).some((name) => (given.get(countedAs(deed, name)) ?? 0) < (names.get(name) ?? 0))) return index;
      if (hasLoop) return undefined;
    }
    return undefined;
  }

  private fitOf(deed: Deed, step: Draft): Fit {
    const { counts, names, onlyProgram, given } = this.textOf(step);
    const named = namesOf(deed).findIndex((name) => names.has(name));
    // Debian's aliases add the colour.
    const rest = deed.words.slice(named + 1, MAX_WORDS).filter((word) => word !== '--color=auto');
    const tokens = rest.flatMap(tokensOf);
    if (named >= 0 && tokens.every((token) => counts.has(token))) return 'whole';
    if (onlyProgram !== undefined && (BUILTINS.has(onlyProgram) || given.has(onlyProgram))) return 'excluded';
    return { shared: new Set([...namesOf(deed), ...tokens].filter((token) => counts.has(token))) };
  }

  private textOf(step: Draft): Text {
    let text = this.texts.get(step);
    if (text) return text;
    const { command } = step;
    const tokens = tokensOf(command);
    const [counts, names] = [countsOf(tokens), countsOf(tokensOf(withoutPrinted(command)))];
    const { isSimple, hasLoop } = syntaxOf(command);
    const onlyProgram = isSimple && !/[$`*?~[{]/.test(command) ? tokens[0] : undefined;
    this.texts.set(step, (text = { counts, names, onlyProgram, hasLoop, given: new Map() }));
    return text;
  }
}
