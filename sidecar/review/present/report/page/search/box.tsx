import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { grouped } from '../grouped.js';
import { useKeys } from '../keys.js';
import type { Matches, Tally } from './matches.js';
import { narrow, view } from './narrow.js';
import { query } from './query.js';

/** Browsers refuse to change the address more than a few times a second for long, which a held key would. */
const REPEAT_EVERY_MS = 100;

const HINTS: Record<string, string> = {
  steps: 'Search commands, output, flags, paths, hosts',
  files: 'Search paths',
  network: 'Search hosts and requests',
};

function countText(tally?: Tally): string {
  if (!tally) return 'Searching…';
  const { total, ordinal, read } = tally;
  if (total === 0) return read < 1 ? 'Searching…' : 'No matches';
  const count = ordinal
    ? `${grouped(ordinal)} of ${grouped(total)}`
    : `${grouped(total)} ${total === 1 ? 'match' : 'matches'}`;
  return read < 1 ? `${count} so far` : count;
}

/** Back undoes a whole search, and not each of its keys. */
const setQuery = (text: string): void => narrow({ q: text || undefined }, query.peek() !== '' && text !== '');

export function SearchBox({ matches }: { matches: Matches }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const movedAt = useRef(0);
  function move(by: 1 | -1, { repeat, timeStamp }: KeyboardEvent): void {
    if (view.peek() !== 'steps' || (repeat && timeStamp - movedAt.current < REPEAT_EVERY_MS)) return;
    movedAt.current = timeStamp;
    matches.move(by);
  }
  function focus(event: KeyboardEvent): void {
    event.preventDefault();
    input.current!.focus();
    input.current!.select();
  }
  function onKey(event: KeyboardEvent): void {
    if (event.isComposing || !['Enter', 'Escape'].includes(event.key)) return;
    event.preventDefault();
    if (event.key === 'Enter') move(event.shiftKey ? -1 : 1, event);
    else input.current!.blur();
  }
  useKeys({ '/': focus, n: (event) => move(1, event), N: (event) => move(-1, event) });

  const tally = matches.tally.value;
  const isCounting = query.value !== '' && view.value === 'steps';
  const button = (by: 1 | -1, label: string, keys: string): JSX.Element => (
    <button
      type="button"
      aria-label={label}
      title={`${label} (${keys})`}
      disabled={!tally?.total}
      onClick={() => matches.move(by)}
    >
      {by === 1 ? '↓' : '↑'}
    </button>
  );
  return (
    <div class="search" role="search" data-ready={matches.isReady.value}>
      <input
        ref={input}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        title="Search (/)"
        placeholder={HINTS[view.value]}
        spellcheck={false}
        autocomplete="off"
        autocapitalize="off"
        value={query.value}
        onKeyDown={onKey}
        onInput={({ currentTarget }) => setQuery(currentTarget.value)}
      />
      <span class="search-count" role="status">
        {isCounting && (matches.failure.value ? 'Failed' : countText(tally))}
      </span>
      {isCounting && button(-1, 'Previous match', 'Shift-Enter or N')}
      {isCounting && button(1, 'Next match', 'Enter or n')}
    </div>
  );
}
