import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { BusyInterval } from '../../data/common.js';
import type { RunData } from '../../data/run.js';
import { blockJson } from '../blocks.js';
import { loadedOnce } from '../lists/loaded.js';
import { place } from '../place.js';
import { stretch } from '../stretch.js';
import { chooseStretch } from './choose.js';
import { Control } from './control.js';
import { flagShape, gapsOf, LANES, LANES_HEIGHT, type Busy } from './lanes.js';
import { sayInterval, Scale, type Interval } from './scale.js';
import './timeline.css';

const busyOf = loadedOnce(async ({ files, network }: RunData): Promise<Busy> => ({
  files: await blockJson<BusyInterval[]>(files.busy),
  network: await blockJson<BusyInterval[]>(network.busy),
}));

/** A job, a flag or a gap can come after the last step. */
function wholeOf(run: RunData, busy: Busy | undefined): Interval {
  const whole = { start: run.start, end: run.end };
  const cover = (start: number, end = start): void => {
    if (start > 0) [whole.start, whole.end] = [Math.min(whole.start, start), Math.max(whole.end, end)];
  };
  for (const { time } of run.top.flags) cover(time);
  for (const { start } of gapsOf(run)) cover(start);
  for (const [start, end] of [...(busy?.files ?? []), ...(busy?.network ?? [])]) cover(start, end);
  return { start: Math.floor(whole.start), end: Math.ceil(whole.end) };
}

function Legend({ run }: { run: RunData }): JSX.Element {
  const key = (name: string, kind: string, d: string): JSX.Element => (
    <li>
      <svg viewBox="0 0 14 14" aria-hidden="true">
        <path class={kind} d={d} />
      </svg>
      {name}
    </li>
  );
  const levels = ['high', 'medium', 'low'].filter((level) => run.top.flags.some((flag) => flag.level === level));
  return (
    <ul class="timeline-legend" aria-label="Legend">
      {levels.map((level) => key(level, `timeline-flag ${level}`, flagShape(level, 7)))}
      {key('step', 'timeline-step', 'M3 2h8v10H3z')}
      {run.story.steps.some(({ hasFailed }) => hasFailed) && key('failed', 'timeline-step failed', 'M3 2h8v10H3z')}
      {gapsOf(run).length > 0 && key('gap', 'timeline-gap', 'M1 1h12v12H1z')}
    </ul>
  );
}

function Stretch({ whole, shown, isEmpty }: { whole: Interval; shown: Interval; isEmpty: boolean }): JSX.Element {
  const { from, to } = place.value;
  if (from === undefined && to === undefined)
    return (
      <p class="quiet">
        {sayInterval(whole)}. <span class="timeline-hint">Drag to narrow the page.</span>
      </p>
    );
  const isUnreadable = [from, to].some((time) => time !== undefined && Number.isNaN(Date.parse(time)));
  const length = Math.max(1, shown.end - shown.start);
  const wider = { start: Math.max(whole.start, shown.start - length), end: Math.min(whole.end, shown.end + length) };
  const isWhole = wider.start === whole.start && wider.end === whole.end;
  const isNarrowed = shown.start > whole.start || shown.end < whole.end;
  // The button goes away, and would take the focus with it.
  const choose = (chosen?: Interval): void => {
    document.querySelector<HTMLElement>('.timeline-control')?.focus({ preventScroll: true });
    chooseStretch(chosen);
  };
  return (
    <p class="timeline-stretch">
      <b role="status">
        {isUnreadable && 'A time in this link cannot be read. '}
        {isEmpty
          ? 'The stretch in this link holds none of the run.'
          : `Showing ${isNarrowed ? 'only ' : ''}${sayInterval(shown)}.`}
      </b>
      {!isWhole && (
        <button type="button" onClick={() => choose(wider)}>
          Wider
        </button>
      )}
      <button type="button" onClick={() => choose()}>
        Show the whole run
      </button>
    </p>
  );
}

export function Timeline({ run }: { run: RunData }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(frame.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    observer.observe(frame.current!);
    measure();
    return () => observer.disconnect();
  }, []);
  const busy = busyOf(run).value;
  const whole = useMemo(() => wholeOf(run, busy), [run, busy]);
  const [start, end] = [Math.max(whole.start, stretch.value.from), Math.min(whole.end, stretch.value.to)];
  const scale = useMemo(() => new Scale(start > end ? whole : { start, end }, width), [whole, start, end, width]);
  return (
    <section class="timeline card" aria-label="Timeline">
      <header>
        <Stretch whole={whole} shown={scale.shown} isEmpty={start > end} />
        <Legend run={run} />
      </header>
      <svg class="timeline-names" aria-hidden="true">
        {Object.entries(LANES).map(([name, { top, height }]) => (
          <text y={top + height / 2 + 4}>{name}</text>
        ))}
        <text y={LANES_HEIGHT + 14}>UTC</text>
      </svg>
      <div class="timeline-frame" ref={frame}>
        {width > 0 && <Control run={run} scale={scale} busy={busy} />}
      </div>
    </section>
  );
}
