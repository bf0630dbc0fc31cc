import { Subject } from '../../model/subject.js';
import type { Redacted } from '../../redact/redacted.js';
import { plural, words } from '../../redact/words.js';
import { warn, writeOut } from '../output.js';
import { Review } from '../review.js';
import type { Filter } from '../timeline/filter.js';
import { warnOfDoubts } from '../timeline/print.js';
import { stepJson } from './json.js';
import { stepSelector } from './select.js';
import { MAX_EFFECT_LINES, numbersOf, stepText } from './text.js';

export async function printSteps(path: string, options: Filter & { json?: boolean; full?: boolean }): Promise<void> {
  const { json, full = false, ...filter } = options;
  const review = new Review(await Subject.open(path));
  const { select, search, readsEffects } = stepSelector(review, filter);
  const steps = review.steps({
    kinds: filter.kinds,
    mostFileChanges: json || full || readsEffects ? Infinity : MAX_EFFECT_LINES,
  });
  const hiddenGaps = new Set(steps.list.flatMap(({ gaps }) => gaps));
  const numbers = numbersOf(steps);

  function* pieces(): Generator<Redacted> {
    for (const step of select(steps)) {
      for (const gap of step.gaps) hiddenGaps.delete(gap);
      yield* json ? stepJson(review, steps, step, full) : stepText(review, steps, step, numbers, full);
    }
  }
  await writeOut({ text: pieces() });
  if (search) warnOfDoubts(review, search);
  if (hiddenGaps.size > 0)
    warn(words`the filter hides ${plural(hiddenGaps.size, 'gap')} in this evidence: see steps --kind gap`);
  review.warnIfAltered();
}
