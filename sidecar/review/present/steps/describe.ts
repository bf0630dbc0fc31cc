// What every form of a step says of it, in words.
import { addTo } from '../../../base/groups.js';
import type { CommandEvent } from '../../kinds/command/find.js';
import { exitText, type Description } from '../../kinds/describer.js';
import { endpoint } from '../../kinds/endpoints.js';
import type { GapEvent } from '../../kinds/gap/find.js';
import { KIND_NAMES, type KindName } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { formatDuration, join, listSome, own, plural, shorten, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Effect } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { rowOf, textOf, withNotes } from '../rows.js';

const MAX_EFFECT_CHARACTERS = 300;
export const MAX_PROGRAM_CHARACTERS = 80;
const INTERPRETER = /\/(?:\w*sh|python[\d.]*|perl|ruby|node|php)$/;
const OFTEN_UNLISTED: readonly KindName[] = ['command', 'connection', 'flow'];

const DELIMITERS = {
  'one-shot': own('one-shot'),
  marks: own('by marks'),
  prompt: own('by prompt'),
  input: own('by time of input'),
  unplaced: own('not placed in any step'),
};

export const commandOf = ({ redactor }: Review, { command }: Step): Redacted => redactor.text(command);

/** The remote host's address, with its name where the run resolved one. */
export const hostOf = ({ describer }: Review, { host, start }: Step): Redacted | undefined =>
  host === undefined ? undefined : endpoint(host, 0, describer.namesAt(start));

export const hasFailed = ({ exit }: Step): boolean => exit !== null && exit.code !== 0;

/** How it ended, or why that is not known. */
export function endingOf({ describer }: Review, { exit, isUnfinished }: Step): Redacted {
  return exit ? exitText(describer.exit(exit)!) : own(isUnfinished ? 'not seen to end' : 'exit unknown');
}

/** Its exit status and duration, how it was delimited, and whatever limits what is known of it. */
export function factsOf(review: Review, step: Step): Redacted[] {
  const { start, end, delimitedBy, isOnlyInTerminal, unechoedLines, altered } = step;
  if (delimitedBy === 'unplaced') return [DELIMITERS.unplaced];
  const host = hostOf(review, step);
  const facts = [
    altered && own('ALTERED evidence'),
    endingOf(review, step),
    formatDuration(end - start),
    DELIMITERS[delimitedBy],
    host && words`on ${host}`,
    isOnlyInTerminal && own('the terminal is its only witness'),
    unechoedLines > 0 && words`${plural(unechoedLines, 'line')} of input not echoed`,
  ];
  return facts.filter((fact): fact is Redacted => Boolean(fact));
}

/** One fault leaves a gap in each source, and those whose size is unknown share a line. */
export function gapLines({ describer }: Review, { gaps }: Step): Redacted[] {
  const byCause = new Map<string, GapEvent[]>();
  for (const gap of gaps) {
    const key = gap.cause.type === 'recorded' && gap.cause.gap.count === 'unknown' ? gap.cause.gap.reason : gap.ref;
    addTo(byCause, key, gap);
  }
  return [...byCause].map(([reason, alike]) => {
    const sources = join([...new Set(alike.map(({ source }) => source))].sort().map(own), ', ');
    const what =
      alike.length === 1 ? textOf(alike[0]!, describer) : words`an unknown amount lost: ${describer.term(reason)}`;
    return words`${sources}: ${what}`;
  });
}

/** One effect in a line, without its kind. Without `namesActor`, no note says who acted. */
export function effectLine(
  { describer }: Review,
  effect: Effect,
  namesActor: boolean,
  description?: Description,
): Redacted {
  const { text, notes } = rowOf(
    effect.late ? { ...effect, late: undefined } : effect,
    describer,
    namesActor,
    description,
  );
  if (effect.late) notes.push(own('late'));
  return withNotes(shorten(text, MAX_EFFECT_CHARACTERS), notes);
}

/** The kernel puts a script's interpreter before its path, so both are given. */
function programWords([first, second]: string[]): string[] {
  const isScript = first?.startsWith('/') && INTERPRETER.test(first) && second?.includes('/') && second[0] !== '-';
  return [first, isScript ? second : undefined].filter((word) => word !== undefined);
}

/** Counts execs by their program, and by the file that ran if that is another. */
class Programs {
  private readonly counts = new Map<Redacted, number>();
  private readonly described = new Map<string, Redacted>();

  constructor(private readonly review: Review) {}

  add(exec: CommandEvent): void {
    const argv = programWords(exec.argv);
    const key = [exec.exe, exec.cwd, ...argv].join('\0');
    const name = this.described.get(key) ?? this.describe({ ...exec, argv, parent: undefined });
    this.described.set(key, name);
    this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
  }

  get names(): Redacted[] {
    return [...this.counts].map(([name, count]) => (count > 1 ? words`${name} ×${count}` : name));
  }

  private describe(exec: CommandEvent): Redacted {
    const { describer, redactor } = this.review;
    const real = rowOf(exec, describer, false).notes.find((note) => note.startsWith('runs '));
    const name =
      exec.argv.length === 0 ? own('?') : shorten(join(redactor.argv(exec.argv), ' '), MAX_PROGRAM_CHARACTERS);
    return real ? words`${name} (${real})` : name;
  }
}

export interface EffectSummary {
  lines: { kind: Redacted; text: Redacted }[];
  /** How many effects the lines leave out. */
  more: number;
}

/**
 * A step's effects for a reader, in at most `most` lines. Plain execs share one line, and a connect that has its flow or
 * a flow that has its requests says nothing more. `effects` gives all of the step's, or at least those of some kinds.
 */
export function summarizeEffects(
  review: Review,
  step: Step,
  effects: (kinds?: readonly KindName[]) => Iterable<Effect>,
  most: number,
): EffectSummary {
  const isUnplaced = step.delimitedBy === 'unplaced';
  const [withFlows, explained] = [new Set<number | undefined>(), new Set<string>()];
  for (const effect of effects(['flow', 'dns', 'http', 'tls'])) {
    if (effect.kind === 'flow') withFlows.add(effect.actor?.pid);
    if ('flow' in effect && typeof effect.flow === 'string') explained.add(effect.flow);
  }
  const isPlainExec = (effect: Effect): boolean =>
    effect.kind === 'command' && !effect.late && !effect.error && !effect.server && !isUnplaced;
  const needsLine = (effect: Effect): boolean => {
    if (effect.kind === 'connection') return effect.action !== 'connect' || !withFlows.has(effect.pid);
    return effect.kind === 'flow' ? !explained.has(effect.ref) : !isPlainExec(effect);
  };
  const programs = new Programs(review);
  const kindsWithLines = new Set(KIND_NAMES.filter((kind) => !OFTEN_UNLISTED.includes(kind)));
  let more = step.effects.length;
  for (const effect of effects(OFTEN_UNLISTED)) {
    if (needsLine(effect)) kindsWithLines.add(effect.kind);
    else {
      more--;
      if (effect.kind === 'command') programs.add(effect);
    }
  }
  const lines: EffectSummary['lines'] = [];
  for (const effect of more > 0 ? effects([...kindsWithLines]) : []) {
    if (!needsLine(effect)) continue;
    lines.push({ kind: own(effect.kind), text: effectLine(review, effect, isUnplaced) });
    if (--more === 0 || lines.length === most) break;
  }
  const { names } = programs;
  if (names.length > 0)
    lines.unshift({ kind: own('ran'), text: names.length <= most ? join(names, ', ') : listSome(names, ', ') });
  return { lines, more };
}
