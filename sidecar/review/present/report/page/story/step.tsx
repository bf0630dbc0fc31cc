import { useComputed } from '@preact/signals';
import type { JSX } from 'preact';
import { formatDuration, formatTime } from '../../../../../base/amounts.js';
import type { RunData } from '../../data/run.js';
import type { StepData, StepNote } from '../../data/story.js';
import { CapNote } from '../cap.js';
import { flagsOf } from '../flags.js';
import { hrefInRun, place } from '../place.js';
import { PlayButton } from '../playback/button.js';
import { Marked } from '../search/marked.js';
import { Flag } from './flag.js';
import { foldsOf, loadStep } from './folds.js';
import { Effects, Text } from './text.js';

type Props = { run: RunData; index: number };

export const nameOf = ({ number, isOnlyFlag }: StepData): string =>
  number ? `Step ${number}` : isOnlyFlag ? 'A flag with no step' : 'What could not be placed';

const dayOf = (time: number): string => formatTime(time).slice(0, 10);

function Facts({ run, index }: Props): JSX.Element {
  const { start, end, shell, exit, hasFailed, number, isOnlyFlag } = run.story.steps[index]!;
  const time = formatTime(start);
  return (
    <div class="facts">
      {exit && <span class={hasFailed ? 'badge bad' : undefined}>{exit}</span>}
      {!isOnlyFlag && (
        <span>
          {!number && 'over '}
          {formatDuration(end - start)}
        </span>
      )}
      <span class="session" title="Session">
        {shell === undefined ? 'no session' : run.story.shells[shell]!.name}
      </span>
      <time dateTime={time} title={time}>
        {dayOf(run.start) !== dayOf(run.end) && `${dayOf(start)} `}
        {time.slice(11, 19)}
      </time>
      <PlayButton run={run} step={index} />
    </div>
  );
}

function Note({ level, text, details }: StepNote): JSX.Element {
  if (!details) return <p class={`note ${level}`}>{text}</p>;
  return (
    <details class={`note ${level}`}>
      <summary>{text}</summary>
      <ul>
        {details.map((detail) => (
          <li>{detail}</li>
        ))}
      </ul>
    </details>
  );
}

function Within({ run, index }: Props): JSX.Element {
  const { parent, host, isOnlyInTerminal } = run.story.steps[index]!;
  const { ref, number } = run.story.steps[parent!]!;
  return (
    <p class="within quiet">
      {host && (
        <span class="badge remote">
          on <Marked text={host} step={index} name="host" />
        </span>
      )}{' '}
      Entered in the program of <a href={hrefInRun({ step: ref })}>step {number}</a>.
      {isOnlyInTerminal && ' The terminal is its only witness.'}
    </p>
  );
}

export function Step({ run, index }: Props): JSX.Element {
  const step = run.story.steps[index]!;
  const [folds, flags] = [foldsOf(step), flagsOf(run, index)];
  const linked = useComputed(() => {
    const { step: ref, flag } = place.value;
    return flags.find((each) => each.ref === flag)?.ref ?? (ref === step.ref ? ref : undefined);
  }).value;
  void loadStep(step);
  return (
    <article
      id={step.ref}
      class={step.parent === undefined ? 'step' : 'step is-nested'}
      tabIndex={-1}
      aria-label={nameOf(step)}
      aria-current={linked ? 'location' : undefined}
    >
      <a class="number" href={hrefInRun({ step: step.ref })} aria-label={`Link to ${nameOf(step).toLowerCase()}`}>
        #{step.number ?? '–'}
      </a>
      <div class="body">
        <header>
          {step.number ? (
            <Text fold={folds.command} index={index} name="command" />
          ) : (
            <p class="unplaced">
              <b>{step.isOnlyFlag ? nameOf(step) : 'Not placed in any step'}.</b>
              {(step.output ?? step.effects) && ' This was recorded, but nothing tells which command caused it.'}
            </p>
          )}
          <Facts run={run} index={index} />
        </header>
        {step.parent !== undefined && <Within run={run} index={index} />}
        {step.notes?.map((note) => (
          <Note {...note} />
        ))}
        {flags.map((flag) => (
          <Flag run={run} flag={flag} isLinked={flag.ref === linked} />
        ))}
        {folds.output && <Text fold={folds.output} index={index} name="output" />}
        {step.output?.cap && <CapNote {...step.output.cap} />}
        {step.noOutput && <p class="no-output quiet">{step.noOutput}</p>}
        {folds.effects && <Effects fold={folds.effects} index={index} step={step} />}
      </div>
    </article>
  );
}
