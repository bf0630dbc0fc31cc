// Which of a shell's steps forked a child, or made a call of the shell's own.
import { posix } from 'node:path';
import { firstIndex } from '../analysis/sorted.js';
import { syntaxOf } from './shell-syntax.js';
import type { Draft } from './step.js';

/** What the shell did. `words` are those of the program that the child ran, or the names that a call used. */
export interface Deed {
  time: number;
  words: string[];
  /** It can have been this much earlier. */
  errorMs?: number;
  /** Nothing but its words can place it: its parent is not certain. */
  needsWords?: boolean;
}

/** Steps that were read in quick succession are told apart by their text, but no more than this many. */
const MAX_CANDIDATES = 2000;
const BUILTINS = new Set(
  'cd echo printf export unset set true false : pwd alias read umask test [ declare type wait jobs exit'.split(' '),
);

/** How well a step's text accounts for a deed. */
enum Fit {
  Excluded,
  Possible,
  NamesProgram,
  HasAllWords,
}

interface Text {
  counts: Map<string, number>;
  /** Its words can become others, by a variable, a pattern, a function or an alias. */
  canVary: boolean;
  hasLoop: boolean;
  /** How often it has been given each program. */
  given: Map<string, number>;
}

const tokensOf = (text: string): string[] => text.replace(/['"\\]/g, '').match(/[\p{L}\p{N}_.-]+/gu) ?? [];

/** The kernel puts a script's interpreter before its name. */
function namesOf({ words: [first = '', second] }: Deed): string[] {
  return [first, ...(first.startsWith('/') && second ? [second] : [])].map(
    (word) => tokensOf(posix.basename(word))[0] ?? '',
  );
}

export class Placer {
  private readonly texts = new Map<Draft, Text>();

  /** `steps` are in the order in which the shell read them. */
  constructor(private readonly steps: Draft[]) {}

  /** A shell runs its steps in order, so a deed between two that are placed lies between their steps. */
  placeAll(deeds: Deed[]): (Draft | undefined)[] {
    const sure = deeds.map((deed) => this.choose(deed, 0, Infinity, Fit.HasAllWords));
    const ceilings: number[] = [];
    for (let index = deeds.length - 1, next = Infinity; index >= 0; index--)
      ceilings[index] = next = sure[index] ?? next;
    let floor = 0;
    return deeds.map((deed, index) => {
      const chosen = sure[index] ?? this.choose(deed, floor, ceilings[index]!, Fit.Possible);
      floor = chosen ?? floor;
      return this.steps[chosen ?? -1];
    });
  }

  place(deed: Deed): Draft | undefined {
    return this.steps[this.choose(deed, 0, Infinity, Fit.Possible) ?? -1];
  }

  private choose(deed: Deed, floor: number, ceiling: number, least: Fit): number | undefined {
    const { steps } = this;
    const candidates = [];
    const first = Math.max(
      floor,
      firstIndex(steps, ({ latest }) => latest >= deed.time - (deed.errorMs ?? 0)),
    );
    for (let index = first; index <= ceiling && (steps[index]?.earliest ?? Infinity) <= deed.time; index++) {
      if (candidates.push(index) > MAX_CANDIDATES) return undefined;
    }
    const fits = candidates.map((index) => this.fitOf(deed, steps[index]!));
    const best = Math.max(...fits);
    if (deed.needsWords && best < Fit.NamesProgram) return undefined;
    const chosen =
      candidates.length === 1
        ? candidates[0]
        : best < least
          ? undefined
          : this.among(
              deed,
              candidates.filter((_, at) => fits[at] === best),
              best,
            );
    if (chosen !== undefined) {
      const { given } = this.textOf(steps[chosen]!);
      for (const name of namesOf(deed)) given.set(name, (given.get(name) ?? 0) + 1);
    }
    return chosen;
  }

  /** Of steps that fit alike, such as one command entered twice, it is the first that has yet to run the program. */
  private among(deed: Deed, tied: number[], fit: Fit): number | undefined {
    if (tied.length === 1 || fit === Fit.Possible) return tied.length === 1 ? tied[0] : undefined;
    for (const index of tied) {
      const { counts, given, hasLoop } = this.textOf(this.steps[index]!);
      if (namesOf(deed).some((name) => (given.get(name) ?? 0) < (counts.get(name) ?? 0))) return index;
      if (hasLoop) return undefined;
    }
    return undefined;
  }

  private fitOf(deed: Deed, step: Draft): Fit {
    const { counts, canVary } = this.textOf(step);
    const names = namesOf(deed);
    const named = names.findIndex((name) => counts.has(name));
    // Debian's aliases add the colour.
    const rest = deed.words.slice(named + 1).filter((word) => word !== '--color=auto');
    if (named >= 0 && rest.every((word) => tokensOf(word).every((token) => counts.has(token)))) return Fit.HasAllWords;
    if (!canVary) return Fit.Excluded;
    return named >= 0 ? Fit.NamesProgram : Fit.Possible;
  }

  private textOf(step: Draft): Text {
    let text = this.texts.get(step);
    if (text) return text;
    const { command } = step;
    const tokens = tokensOf(command);
    const counts = new Map<string, number>();
    for (const token of tokens) counts.set(token, (counts.get(token) ?? 0) + 1);
    const { isSimple, hasLoop } = syntaxOf(command);
    const canVary = /[$`*?~[{]/.test(command) || !(isSimple && BUILTINS.has(tokens[0] ?? ''));
    this.texts.set(step, (text = { counts, canVary, hasLoop, given: new Map() }));
    return text;
  }
}
