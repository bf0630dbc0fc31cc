import type { RunData } from '../../data/run.js';
import { flagsOf } from '../flags.js';
import { useKeys } from '../keys.js';
import { stepAtTop } from '../position.js';
import { shownSteps } from '../search/narrow.js';
import { toggleStep } from './folds.js';
import { indexOfRef, target } from './target.js';

/** The step that has the focus, unless the reader has scrolled away from it. */
function focusedStep(): Element | undefined {
  const step = document.activeElement?.closest('.step');
  const box = step?.getBoundingClientRect();
  return box && box.bottom > 0 && box.top < innerHeight ? step! : undefined;
}

export function useStoryKeys(run: RunData): void {
  const move = (isForward: boolean, accepts: (index: number) => boolean) => (): void => {
    const focused = indexOfRef(run, focusedStep()?.id);
    // With none in focus, the first key goes to the step that is being read.
    const from = focused ?? (indexOfRef(run, stepAtTop()?.id) ?? 0) + (isForward ? -0.5 : 0.5);
    const shown = shownSteps(run).peek();
    const step = isForward
      ? shown.find((index) => index > from && accepts(index))
      : shown.findLast((index) => index < from && accepts(index));
    if (step !== undefined) target.value = { step, takesFocus: true };
  };
  const isFlagged = (index: number): boolean => flagsOf(run, index).length > 0;
  useKeys({
    j: move(true, () => true),
    k: move(false, () => true),
    f: move(true, isFlagged),
    F: move(false, isFlagged),
    Enter(event) {
      const index = indexOfRef(run, (event.target as Element).id);
      if (index !== undefined) toggleStep(run.story.steps[index]!);
    },
  });
}
