// What is unfolded. It outlasts a step's elements, which the list drops when they scroll away.
import { batch, signal } from '@preact/signals';
import type { StepData } from '../../data/story.js';
import { onceFor } from '../once.js';
import { COMMAND_FOLDING, excerptOf, OUTPUT_FOLDING, pageAt, pageOf, type Piece } from './pieces.js';
import { sourceOf, type Source } from './source.js';

export class Fold {
  /** There is none while the text is folded. */
  readonly page = signal<number | undefined>(undefined);
  /** There are none until they have been unpacked. */
  readonly pieces = signal<Piece[] | undefined>(undefined);
  readonly error = signal<string | undefined>(undefined);
  private showing?: Promise<void>;

  constructor(
    readonly source: Source,
    private readonly excerpt: () => Promise<Piece[]>,
  ) {}

  get canUnfold(): boolean {
    return this.pieces.value?.some((piece) => 'folds' in piece) ?? false;
  }

  load(): Promise<void> {
    return this.showing ?? this.show(undefined);
  }

  /** What is drawn stays until the new pieces are there, and the last request wins. */
  show(page: number | undefined): Promise<void> {
    const showing: Promise<void> = (page === undefined ? this.excerpt() : pageOf(this.source, page)).then(
      (pieces) => {
        if (this.showing === showing) batch(() => ([this.page.value, this.pieces.value] = [page, pieces]));
      },
      (error: Error) => void (this.error.value = error.message),
    );
    return (this.showing = showing);
  }

  /** Unfolds it if this range is not drawn. */
  async reveal(at: number, length: number, isInExcerpt = true): Promise<void> {
    await this.load();
    const holds = (piece: Piece): boolean =>
      'text' in piece && piece.at <= at && at + length <= piece.at + piece.text.length;
    if (this.error.peek() !== undefined) return;
    if (this.pieces.peek()?.some(holds) && (isInExcerpt || this.page.peek() !== undefined)) return;
    await this.show(await pageAt(this.source, at));
  }
}

export type Folds = { command: Fold; output?: Fold; effects?: Fold };

export const foldsOf = onceFor((step: StepData): Folds => {
  const [command, output] = [sourceOf(step.command), step.output && sourceOf(step.output)];
  const summary = async (): Promise<Piece[]> =>
    step.summary ? [{ at: 0, text: await sourceOf(step.summary).read(0, Infinity) }] : [];
  return {
    command: new Fold(command, () => excerptOf(command, COMMAND_FOLDING)),
    output: output && new Fold(output, () => excerptOf(output, OUTPUT_FOLDING)),
    effects: step.effects && new Fold(sourceOf(step.effects), summary),
  };
});

const allOf = (step: StepData): Fold[] => Object.values(foldsOf(step)).filter((fold) => fold !== undefined);

export const loadStep = (step: StepData): Promise<unknown> => Promise.all(allOf(step).map((fold) => fold.load()));

/** Unfolds all of a step, or folds it if any of it is unfolded. */
export function toggleStep(step: StepData): void {
  const folds = allOf(step);
  const isUnfolded = folds.some(({ page }) => page.peek() !== undefined);
  for (const fold of folds)
    if (isUnfolded || fold.canUnfold || fold === foldsOf(step).effects) void fold.show(isUnfolded ? undefined : 0);
}
