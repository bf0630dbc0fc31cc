import { groupBy } from '../../../base/groups.js';
import type { Redacted } from '../../redact/redacted.js';
import { own, plural, slice, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import { warn } from '../output.js';
import type { Review } from '../review.js';
import { Budget, whole, type Part } from './budget.js';
import { bytesOf } from './fit.js';
import type { RunFormat } from './format.js';
import { MarkdownParts } from './markdown-parts.js';

const NOTICE = own('This copy is shortened. Every command is whole, and each cut says how much is left out.\n\n');
const DEEPEST_HEADING = own('######');

/** Each step, and then those that were entered in it, with the level of its heading. */
function* nested(list: Step[]): Generator<[Step, number]> {
  const children = groupBy(list, ({ parent }) => parent);
  function* under(parent: Step | undefined, level: number): Generator<[Step, number]> {
    for (const step of children.get(parent) ?? []) {
      yield [step, level];
      yield* under(step, level + 1);
    }
  }
  yield* under(undefined, 2);
}

function* document(review: Review, maxSize: number | undefined): Generator<Redacted> {
  const steps = review.steps();
  const markdown = new MarkdownParts(review, steps);
  function* parts(notice = own('')): Generator<Part> {
    yield* markdown.opening();
    yield notice;
    for (const [step, level] of nested(steps.list)) {
      yield words`${slice(DEEPEST_HEADING, 0, level)} ${markdown.title(step)}\n\n${markdown.facts(step)}`;
      yield* markdown.command(step);
      yield* markdown.results(step);
    }
  }
  if (maxSize === undefined) return yield* whole(parts());
  const budget = new Budget(parts(), maxSize, bytesOf(NOTICE));
  yield* budget.spend(parts(budget.isEnough ? undefined : NOTICE));
  if (budget.needed > maxSize) {
    const sizes = words`${plural(budget.needed, 'byte')}, and --max-size is ${plural(maxSize, 'byte')}`;
    warn(words`the verdict and the commands alone need ${sizes}: all of them were written`);
  }
}

export const markdown: RunFormat = {
  takes: ['maxSize'],
  ofRun: (review, { maxSize }) => ({ text: document(review, maxSize) }),
};
