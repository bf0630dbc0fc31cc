// The small parts of a row, in the files and network views.
import type { JSX, RefObject } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { formatTime } from '../../../../../base/amounts.js';
import { printable } from '../../../../../base/printable.js';
import type { FlagLink } from '../../data/common.js';
import type { RunData } from '../../data/run.js';
import { arrival, hrefInRun, type Place } from '../place.js';
import { Marked } from '../search/marked.js';
import { query } from '../search/query.js';
import type { Loading } from './loaded.js';
import './lists.css';

const MAX_COMMAND_CHARACTERS = 160;
const MAX_NAME_CHARACTERS = 400;
const MAX_LINKED_STEPS = 3;

export const AgentText = ({ text }: { text: string }): JSX.Element => <Marked text={printable(text)} />;

/** With the date, unless the whole run lies in one day. */
export function Time({ run, time }: { run: RunData; time: number }): JSX.Element {
  const text = formatTime(time);
  const isOneDay = [run.start, run.end].every((edge) => formatTime(edge).startsWith(text.slice(0, 10)));
  return (
    <time class="quiet" dateTime={text} title={text}>
      {text.slice(isOneDay ? 11 : 5, 19).replace('T', ' ')}
    </time>
  );
}

export function stepName({ story }: RunData, step: number): string {
  const { number } = story.steps[step]!;
  return number === undefined ? 'outside any step' : `step ${number}`;
}

export function StepLink({ run, step, isBrief }: { run: RunData; step: number; isBrief?: boolean }): JSX.Element {
  const { ref, command } = run.story.steps[step]!;
  const line = command.slice(0, MAX_COMMAND_CHARACTERS) + (command.length > MAX_COMMAND_CHARACTERS ? '…' : '');
  return (
    <span class={isBrief ? undefined : 'list-step'} title={line}>
      <a href={hrefInRun({ step: ref })}>{stepName(run, step)}</a>
      {!isBrief && <code class="quiet"> {line}</code>}
    </span>
  );
}

export function StepLinks({ run, steps }: { run: RunData; steps: number[] }): JSX.Element {
  if (steps.length === 1) return <StepLink run={run} step={steps[0]!} />;
  return (
    <span>
      {steps.slice(0, MAX_LINKED_STEPS).map((step, index) => (
        <>
          {index > 0 && ', '}
          <StepLink run={run} step={step} isBrief />
        </>
      ))}
      {steps.length > MAX_LINKED_STEPS && <span class="quiet"> and {steps.length - MAX_LINKED_STEPS} more</span>}
    </span>
  );
}

export const FlagBadge = ({ flag, more = 0 }: { flag: FlagLink; more?: number }): JSX.Element => (
  <a class={`badge list-flag ${flag.level}`} href={hrefInRun({ flag: flag.ref })}>
    {flag.level} flag: {printable(flag.title)}
    {more > 0 && `, and ${more} more`}
  </a>
);

export const Waiting = ({ error }: Loading<unknown>): JSX.Element => (
  <p class={error ? 'cap' : 'list-note quiet'} role={error ? 'alert' : 'status'}>
    {error ?? 'Loading…'}
  </p>
);

export const NoMatches = ({ what, view }: { what: string; view: string }): JSX.Element => (
  <p class="list-note" role="status">
    {query.value
      ? `No matches for “${printable(query.value)}” among the ${what}.`
      : `No ${what} in this part of the run.`}{' '}
    <a href={hrefInRun({ view })}>Show all</a>
  </p>
);

/** Says that a link leads to nothing, or to something that is narrowed away. */
export const NotShown = ({ what, name, to }: { what: string; name: string; to?: Place }): JSX.Element => (
  <p class="cap" role="alert">
    {to
      ? `The search, the filters or the stretch hide the ${what} `
      : `This link leads nowhere: the report has no ${what} `}
    <code>{printable(name.slice(0, MAX_NAME_CHARACTERS))}</code>. {to && <a href={hrefInRun(to)}>Show it</a>}
  </p>
);

/** Brings the row that the address names into view. */
export function useArrival(isWanted: boolean): RefObject<HTMLAnchorElement | null> {
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => {
    // After Back or a reload the page is put where it was.
    if (!isWanted || document.activeElement === link.current || arrival.peek().position) return;
    link.current?.scrollIntoView({ block: 'center' });
    if (!document.activeElement?.matches('input, select')) link.current?.focus({ preventScroll: true });
  }, [isWanted]);
  return link;
}
