// What the toolbar says when its counts are not the whole answer.
import type { ComponentChild, JSX } from 'preact';
import { plural } from '../../../../../base/amounts.js';
import { printable } from '../../../../../base/printable.js';
import type { RunData } from '../../data/run.js';
import { grouped } from '../grouped.js';
import { hrefInRun, place } from '../place.js';
import type { Choices } from './choices.js';
import type { Matches } from './matches.js';
import { filters, narrow, NO_FILTERS, shownSteps, view } from './narrow.js';
import { query } from './query.js';

type Props = { run: RunData; choices: Choices; matches: Matches };

function* filterNotes({ run, choices }: Props): Generator<ComponentChild> {
  const [session, kind, named] = [filters.session.value, filters.kind.value, place.value.view];
  if (named !== undefined && named !== view.value) yield `This report has no view “${printable(named)}”.`;
  if (session && !choices.session.has(session)) yield `This run has no session “${printable(session)}”.`;
  if (kind && !choices.kind.has(kind)) yield `No step of this run has an effect of the kind “${printable(kind)}”.`;
  if (filters.flagged.value && run.top.flagsCap)
    yield (
      <>
        {run.top.flagsCap.says} To see the rest: <code>{run.top.flagsCap.command}</code>
      </>
    );
}

function* searchNotes({ run, matches }: Props): Generator<ComponentChild> {
  if (matches.failure.value) return yield `The search failed: ${matches.failure.value}`;
  const { hidden = 0, read = 1, isMissing } = matches.tally.value ?? {};
  if (read < 1) yield `Still reading the text: ${Math.floor(read * 100)}% has been searched.`;
  if (isMissing) yield 'This run does not have the match that the link names.';
  if (hidden > 0)
    yield (
      <>
        The filters hide {grouped(hidden)} {hidden === 1 ? 'match' : 'matches'}.{' '}
        <button type="button" class="toolbar-link" onClick={() => narrow(NO_FILTERS)}>
          Clear filters
        </button>
      </>
    );
  const { steps } = run.story;
  const cut = shownSteps(run).value.filter((index) => steps[index]!.output?.cap ?? steps[index]!.effects?.cap);
  if (cut.length > 0)
    yield (
      <>
        The search did not see all: a limit left text of {plural(cut.length, 'step')} out of this report.{' '}
        <a href={hrefInRun({ step: steps[cut[0]!]!.ref })}>{cut.length === 1 ? 'That step' : 'The first'}</a> gives the
        command that shows the rest.
      </>
    );
}

export function Notes(props: Props): JSX.Element {
  const isSearching = query.value !== '' && view.value === 'steps';
  const notes = [...filterNotes(props), ...(isSearching ? searchNotes(props) : [])];
  return (
    <div class="toolbar-notes" aria-live="polite">
      {notes.map((note) => (
        <p>{note}</p>
      ))}
    </div>
  );
}
