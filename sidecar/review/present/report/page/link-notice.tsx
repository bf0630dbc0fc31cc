// Says so when a link leads to no step or flag. The toolbar does that for views and filters.
import type { JSX } from 'preact';
import { printable } from '../../../../base/printable.js';
import type { RunData } from '../data/run.js';
import { hrefInRun, place } from './place.js';
import { shownSteps, view } from './search/narrow.js';
import { nameOf } from './story/step.js';
import { indexOfRef, linkedStep } from './story/target.js';

const MAX_NAME_CHARACTERS = 80;

export function LinkNotice({ run }: { run: RunData }): JSX.Element {
  const { step, flag } = place.value;
  const isMissing = step !== undefined && indexOfRef(run, step) === undefined;
  const lacksFlag = flag !== undefined && step === undefined && linkedStep(run, place.value) === undefined;
  const linked = view.value === 'steps' ? linkedStep(run, place.value) : undefined;
  const hidden = linked === undefined || shownSteps(run).value.includes(linked) ? undefined : run.story.steps[linked];
  return (
    <div id="link-notice" role="status">
      {isMissing && (
        <p class="cap">
          This link names a step that is not in this report:{' '}
          <code>{printable(step.slice(0, MAX_NAME_CHARACTERS))}</code>
        </p>
      )}
      {lacksFlag && (
        <p class="cap">
          This link names a flag that is not in this report. It may have been written with other options.
        </p>
      )}
      {hidden && (
        <p class="quiet">
          {nameOf(hidden)}, which the link names, is hidden by the filters.{' '}
          <a href={hrefInRun({ step, flag })}>Show it</a>
        </p>
      )}
    </div>
  );
}
