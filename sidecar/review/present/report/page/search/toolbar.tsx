import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { plural } from '../../../../../base/amounts.js';
import type { RunData } from '../../data/run.js';
import { grouped } from '../grouped.js';
import { hrefOf, place } from '../place.js';
import { setCoveredTop } from '../position.js';
import { SearchBox } from './box.js';
import { choicesOf } from './choices.js';
import { Filters } from './filters.js';
import { Matches } from './matches.js';
import { filterCount, narrow, NO_FILTERS, shownSteps, view, VIEWS } from './narrow.js';
import { Notes } from './notes.js';
import { query } from './query.js';
import './toolbar.css';

function Tabs(): JSX.Element {
  const kept = { ...place.value, step: undefined, flag: undefined, file: undefined, peer: undefined, play: undefined };
  return (
    <nav class="toolbar-tabs" aria-label="Views">
      {Object.entries(VIEWS).map(([name, label]) => (
        <a href={hrefOf({ ...kept, view: name })} aria-current={name === view.value ? 'page' : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

function Shown({ run }: { run: RunData }): JSX.Element {
  // What could not be placed is listed, but is no step.
  const countOf = (indexes: number[]): number =>
    indexes.filter((index) => run.story.steps[index]!.number !== undefined).length;
  const all = useMemo(() => plural(countOf([...run.story.steps.keys()]), 'step'), [run]);
  return (
    <div class={filterCount.value > 0 ? 'toolbar-shown narrowed' : 'toolbar-shown'}>
      <span class="quiet" aria-live="polite">
        {filterCount.value > 0 ? `${grouped(countOf(shownSteps(run).value))} of ${all}` : all}
      </span>
      {(filterCount.value > 0 || query.value !== '') && (
        <button type="button" class="toolbar-link" onClick={() => narrow({ ...NO_FILTERS, q: undefined })}>
          Clear all
        </button>
      )}
    </div>
  );
}

export function Toolbar({ run }: { run: RunData }): JSX.Element {
  const [choices, matches] = useMemo(() => [choicesOf(run), new Matches(run)] as const, [run]);
  const [isOpen, setOpen] = useState(false);
  const bar = useRef<HTMLDivElement>(null);
  useEffect(() => matches.start(), [matches]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setCoveredTop(bar.current?.offsetHeight ?? 0));
    observer.observe(bar.current!);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={bar} class={isOpen ? 'toolbar open' : 'toolbar'}>
      <Tabs />
      <button
        type="button"
        class="toolbar-opener"
        aria-expanded={isOpen}
        aria-controls="filters"
        onClick={() => setOpen(!isOpen)}
      >
        Filters{filterCount.value > 0 && ` (${filterCount.value})`}
      </button>
      <SearchBox matches={matches} />
      <div class="toolbar-narrowing">
        <Filters choices={choices} />
        <Shown run={run} />
      </div>
      <Notes run={run} choices={choices} matches={matches} />
    </div>
  );
}
