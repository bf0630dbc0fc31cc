import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../../../../base/printable.js';
import type { RunData } from '../../data/run.js';
import type { SomeSteps } from '../../data/top.js';
import { grouped } from '../grouped.js';
import { hrefInRun } from '../place.js';
import { isPrinting } from '../story/print.js';

/** How many more each press shows, and how many of a list are printed. */
const MORE = 200;

/** Text that may hold the agent's words. */
export const Text = ({ of }: { of: string }): JSX.Element => <>{printable(of)}</>;

interface SomeProps<Item> {
  items: Item[];
  first: number;
  children: (item: Item) => JSX.Element;
}

/** A list that shows its first few, and more on request. */
export function Some<Item>({ items, first, children }: SomeProps<Item>): JSX.Element | null {
  const [asked, setAsked] = useState(0);
  const wanted = Math.max(first, asked, isPrinting.value ? MORE : 0);
  // The button would take the room of the last one.
  const shown = items.length === wanted + 1 ? items : items.slice(0, wanted);
  const left = items.length - shown.length;
  if (items.length === 0) return null;
  const more = left > MORE ? `Show ${MORE} more of ${grouped(left)}` : `Show ${left} more`;
  return (
    <>
      <ul class="top-list">{shown.map(children)}</ul>
      {(left > 0 || asked > 0) && (
        <button
          type="button"
          class={`top-more ${left > 0 ? '' : 'fewer'}`}
          onClick={() => setAsked(left > 0 ? wanted + MORE : 0)}
        >
          {left > 0 ? more : 'Show fewer'}
        </button>
      )}
    </>
  );
}

interface FoldProps {
  summary: ComponentChildren;
  /** It is open on paper. */
  prints?: boolean;
  /** Called only while it is open. */
  children: () => ComponentChildren;
}

export function Fold({ summary, prints, children }: FoldProps): JSX.Element {
  const [isOpened, setOpened] = useState(false);
  const isOpen = isOpened || (prints === true && isPrinting.value);
  return (
    <details
      class="top-fold"
      open={isOpen}
      onToggle={({ currentTarget }) => isPrinting.peek() || setOpened(currentTarget.open)}
    >
      <summary>{summary}</summary>
      {isOpen && children()}
    </details>
  );
}

export const stepNumber = (run: RunData, index: number): string => {
  const { number } = run.story.steps[index]!;
  return number === undefined ? 'no step' : `#${number}`;
};

export const stepHref = (run: RunData, index: number): string => hrefInRun({ step: run.story.steps[index]!.ref });

export function StepLinks({ run, steps: { first, count } }: { run: RunData; steps: SomeSteps }): JSX.Element | null {
  if (count === 0) return null;
  if (count === 1 && run.story.steps[first[0]!]!.number === undefined)
    return <a href={stepHref(run, first[0]!)}>See it among the steps.</a>;
  return (
    <span class="top-steps">
      See {count === 1 ? 'step' : 'steps'}{' '}
      {first.map((index, place) => (
        <>
          {place > 0 && ', '}
          <a href={stepHref(run, index)}>{stepNumber(run, index)}</a>
        </>
      ))}
      {count > first.length && ` and ${grouped(count - first.length)} more`}.
    </span>
  );
}
