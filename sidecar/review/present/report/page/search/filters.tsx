import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { printable } from '../../../../../base/printable.js';
import { grouped } from '../grouped.js';
import type { Choices } from './choices.js';
import { filters, narrow } from './narrow.js';

/** A longer list is drawn only once it is used, since the browser measures every option. */
const OPTIONS_AT_FIRST = 200;

function Toggle({ name, label, count }: { name: 'flagged' | 'failed'; label: string; count: number }): JSX.Element {
  const isOn = filters[name].value;
  return (
    <button type="button" aria-pressed={isOn} onClick={() => narrow({ [name]: isOn ? undefined : '1' })}>
      {label} <span class="quiet">{grouped(count)}</span>
    </button>
  );
}

type ChoiceProps = { name: 'session' | 'kind'; label: string; counts: Map<string, number> };

function Choice({ name, label, counts }: ChoiceProps): JSX.Element {
  const chosen = filters[name].value;
  const [most, setMost] = useState(OPTIONS_AT_FIRST);
  const names = useMemo(() => [...counts.keys()].slice(0, most), [counts, most]);
  const option = (value: string): JSX.Element => (
    <option key={value} value={value}>
      {`${printable(value)} (${grouped(counts.get(value) ?? 0)})`}
    </option>
  );
  const options = useMemo(() => <>{names.map(option)}</>, [names]);
  return (
    <select
      aria-label={label}
      class={chosen && 'chosen'}
      value={chosen ?? ''}
      onFocus={() => setMost(Infinity)}
      onPointerDown={() => setMost(Infinity)}
      onChange={({ currentTarget }) => narrow({ [name]: currentTarget.value || undefined })}
    >
      <option value="">Any {name}</option>
      {options}
      {chosen && !names.includes(chosen) && option(chosen)}
    </select>
  );
}

export const Filters = ({ choices }: { choices: Choices }): JSX.Element => (
  <div id="filters" class="toolbar-filters" role="group" aria-label="Filters">
    <Toggle name="flagged" label="Flagged" count={choices.flagged} />
    <Toggle name="failed" label="Failed" count={choices.failed} />
    <Choice name="session" label="Session" counts={choices.session} />
    <Choice name="kind" label="Kind" counts={choices.kind} />
  </div>
);
