import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { plural } from '../../../../../base/amounts.js';
import type { RunData } from '../../data/run.js';
import { flagsOf } from '../flags.js';
import { narrow, NO_FILTERS, shownSteps } from '../search/narrow.js';
import { useStoryKeys } from './keys.js';
import { isPrinting, MAX_PRINTED_STEPS, usePrintable } from './print.js';
import { Step } from './step.js';
import './story.css';
import { target, useTarget } from './target.js';
import { foldedLines } from './text.js';
import { WindowList } from './window-list.js';

/** A list of up to this many is drawn whole, so that the browser can select and find in all of it. */
const MAX_WHOLE_STEPS = 80;
/** Firefox lays out nothing taller than 17 million pixels. */
const MAX_LISTED_STEPS = 15_000;
const PIXELS = { line: 18, step: 44, output: 20, note: 32, flag: 60 };

function heightOf(run: RunData, index: number): number {
  const { output, summary, notes = [] } = run.story.steps[index]!;
  const lines = (output ? foldedLines(output.lines) : 1) + (summary?.lines ?? 0);
  const extras = notes.length * PIXELS.note + flagsOf(run, index).length * PIXELS.flag;
  return PIXELS.step + (output ? PIXELS.output : 0) + lines * PIXELS.line + extras;
}

function clear(): void {
  narrow(NO_FILTERS);
  document.getElementById('view')!.focus({ preventScroll: true });
}

function Empty({ run }: { run: RunData }): JSX.Element {
  const { length } = run.story.steps;
  if (length === 0) return <p class="empty">There are no steps: no command was recorded in this evidence.</p>;
  return (
    <p class="empty">
      No step passes the filters, which hide {length === 1 ? 'the only one' : `all ${plural(length, 'step')}`}.{' '}
      <button onClick={clear}>Clear the filters</button>
    </p>
  );
}

function LongList({ run, shown, wanted }: { run: RunData; shown: number[]; wanted?: number }): JSX.Element {
  const [focused, setFocused] = useState<number>();
  const at = Math.max(0, shown.indexOf(wanted!));
  const first = at - (at % MAX_LISTED_STEPS);
  const keys = useMemo(() => shown.slice(first, first + MAX_LISTED_STEPS), [shown, first]);
  const rest = shown.length - first - keys.length;
  const button = (label: string, to: number): JSX.Element => (
    <p class="empty">
      <button onClick={() => (target.value = { step: shown[to]!, takesFocus: true })}>{label}</button>
    </p>
  );
  const keepFocused = (event: FocusEvent): void =>
    setFocused(keys[Number((event.target as Element).closest<HTMLElement>('[data-index]')?.dataset.index)]);
  return (
    <div onFocusIn={keepFocused}>
      {first > 0 && button(`Go back to the ${plural(first, 'earlier step')}`, first - 1)}
      <WindowList
        keys={keys}
        pinned={[wanted, focused]}
        heightOf={(index) => heightOf(run, index)}
        draw={(index) => <Step run={run} index={index} />}
      />
      {rest > 0 && button(`Go on to the ${plural(rest, 'later step')}`, first + keys.length)}
    </div>
  );
}

export function Story({ run }: { run: RunData }): JSX.Element {
  const shown = shownSteps(run).value;
  const wanted = useTarget(run, shown);
  useStoryKeys(run);
  usePrintable(run, shown);
  const isWhole = shown.length <= MAX_WHOLE_STEPS || isPrinting.value;
  return (
    <section class="story card" aria-label="Steps">
      {shown.length === 0 && <Empty run={run} />}
      {isWhole && shown.length > MAX_PRINTED_STEPS && (
        <p class="cap">
          Only the first {MAX_PRINTED_STEPS} of these {plural(shown.length, 'step')} are printed. To print others,
          choose them with the filters or on the timeline. All of them as text: <code>{run.story.command}</code>
        </p>
      )}
      {isWhole ? (
        shown.slice(0, MAX_PRINTED_STEPS).map((index) => <Step key={index} run={run} index={index} />)
      ) : (
        <LongList run={run} shown={shown} wanted={wanted?.step} />
      )}
    </section>
  );
}
