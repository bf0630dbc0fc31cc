// What the timeline draws. Its size depends on its width, and not on the run.
import type { JSX } from 'preact';
import type { BusyInterval } from '../../data/common.js';
import type { RunData } from '../../data/run.js';
import type { StepData } from '../../data/story.js';
import type { Interval, Scale } from './scale.js';

export const LANES = {
  Flags: { top: 0, height: 14 },
  Steps: { top: 16, height: 24 },
  Files: { top: 42, height: 14 },
  Network: { top: 58, height: 14 },
};
export const LANES_HEIGHT = 72;
export const HEIGHT = 88;

type Lane = { top: number; height: number };
export type Busy = { files: BusyInterval[]; network: BusyInterval[] };

const BIN_PIXELS = 3;
const MAX_TRACKS = 4;
const MAX_BARS = 300;
const DIGIT_PIXELS = 6.5;
/** How far a label of the axis may reach past its ends. */
const OVERHANG_PIXELS = 10;

/** What fits no step has no length of its own. */
export const isCommand = (step: StepData): boolean => step.number !== undefined;

function densityPath(scale: Scale, { top, height }: Lane, intervals: BusyInterval[]): string {
  const bins = new Float64Array(Math.max(1, Math.floor(scale.width / BIN_PIXELS)));
  const binOf = (time: number): number => Math.min(bins.length - 1, Math.floor(scale.xOf(time) / BIN_PIXELS));
  for (const [start, end, count] of intervals) {
    if (!scale.has({ start, end })) continue;
    const [first, last] = [binOf(start), binOf(end)];
    for (let bin = first; bin <= last; bin++) bins[bin]! += count / (last - first + 1);
  }
  const most = Math.log1p(Math.max(...bins));
  const bar = (amount: number, bin: number): string => {
    const length = Math.round(3 + (Math.log1p(amount) / most) * (height - 4));
    return amount > 0 ? `M${bin * BIN_PIXELS} ${top + height}v-${length}h${BIN_PIXELS}v${length}z` : '';
  };
  return Array.from(bins, bar).join('');
}

/** Each shell keeps to one track. There are none if too many shells are open at once. */
function tracksOf({ story }: RunData, steps: StepData[]): Map<number, number> | undefined {
  const ends: number[] = [];
  const tracks = new Map<number, number>();
  for (const shell of [...new Set(steps.flatMap((step) => step.shell ?? []))].sort((a, b) => a - b)) {
    const { start, end } = story.shells[shell]!;
    const free = ends.findIndex((last) => last <= start);
    const track = free < 0 ? ends.length : free;
    if (track === MAX_TRACKS) return undefined;
    ends[track] = end;
    tracks.set(shell, track);
  }
  return tracks;
}

function Steps({ run, scale }: { run: RunData; scale: Scale }): JSX.Element {
  const steps = run.story.steps.filter((step) => isCommand(step) && scale.has(step));
  const tracks = steps.length <= MAX_BARS ? tracksOf(run, steps) : undefined;
  if (!tracks) {
    const intervals = steps.map(({ start, end }): BusyInterval => [start, end, 1]);
    return <path class="timeline-step" d={densityPath(scale, LANES.Steps, intervals)} />;
  }
  const height = LANES.Steps.height / (Math.max(0, ...tracks.values()) + 1);
  const yOf = (shell = -1): number => LANES.Steps.top + (tracks.get(shell) ?? 0) * height;
  const inset = height > 12 ? 5 : 1;
  return (
    <>
      {[...tracks.keys()].map((shell) => (
        <rect
          class="timeline-shell"
          {...scale.box(run.story.shells[shell]!)}
          y={yOf(shell) + height / 2 - 1}
          height={2}
        />
      ))}
      {steps.map((step) => (
        <rect
          class={step.hasFailed ? 'timeline-step failed' : 'timeline-step'}
          {...scale.box(step, 3)}
          y={yOf(step.shell) + inset}
          height={height - 2 * inset}
        />
      ))}
    </>
  );
}

/** A level has a shape as well as a colour. */
export function flagShape(level: string, x: number): string {
  if (level === 'high') return `M${x} 1.5l6 11h-12z`;
  return level === 'medium' ? `M${x} 2l5 5-5 5-5-5z` : `M${x - 3} 7a3 3 0 1 0 6 0a3 3 0 1 0-6 0`;
}

function Flags({ run, scale }: { run: RunData; scale: Scale }): JSX.Element[] {
  return ['low', 'medium', 'high'].map((level) => {
    const flags = run.top.flags.filter(
      (flag) => flag.level === level && scale.has({ start: flag.time, end: flag.time }),
    );
    const places = new Set(flags.map(({ time }) => Math.round(scale.xOf(time))));
    return <path class={`timeline-flag ${level}`} d={[...places].map((x) => flagShape(level, x)).join('')} />;
  });
}

export const gapsOf = (run: RunData): Interval[] => run.top.gaps.flatMap(({ intervals }) => intervals);

export function Lanes({ run, scale, busy }: { run: RunData; scale: Scale; busy?: Busy }): JSX.Element {
  const boxes = gapsOf(run).flatMap((gap) => (scale.has(gap) ? scale.box(gap, 3) : []));
  const gaps = new Set(
    boxes.map(({ x, width }) => `M${Math.round(x)} 0h${Math.round(width)}v${LANES_HEIGHT}H${Math.round(x)}z`),
  );
  return (
    <g>
      <pattern id="timeline-hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <rect width="1.5" height="5" />
      </pattern>
      {Object.values(LANES).map(({ top, height }) => (
        <rect class="timeline-lane" y={top} width={scale.width} height={height} />
      ))}
      {scale.ticks().map(({ x, label }) => (
        <>
          <path class="timeline-tick" d={`M${Math.round(x) + 0.5} 0v${LANES_HEIGHT + 3}`} />
          {Math.min(x, scale.width - x) + OVERHANG_PIXELS > (label.length * DIGIT_PIXELS) / 2 && (
            <text x={x} y={HEIGHT - 2} text-anchor="middle">
              {label}
            </text>
          )}
        </>
      ))}
      <path class="timeline-gap" d={[...gaps].join('')} />
      <Steps run={run} scale={scale} />
      <path class="timeline-busy" d={densityPath(scale, LANES.Files, busy?.files ?? [])} />
      <path class="timeline-busy" d={densityPath(scale, LANES.Network, busy?.network ?? [])} />
      <Flags run={run} scale={scale} />
    </g>
  );
}
