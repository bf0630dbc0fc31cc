import { FORMAT_1_FOLDERS, type PathSearch } from '../../kinds/file/path-search.js';
import type { ReviewEvent } from '../../kinds/list.js';
import { Subject } from '../../model/subject.js';
import type { Redacted } from '../../redact/redacted.js';
import { formatTime, join, jsonLine, own, plural, shorten, words } from '../../redact/words.js';
import { warn, writeOut } from '../output.js';
import { Review } from '../review.js';
import { jsonOf, rowOf, TIE_WORDS, withNotes } from '../rows.js';
import { tableLine } from '../table.js';
import { selectionOf, type Filter } from './filter.js';

const HEADINGS = (['TIME', 'SESSION', 'TIE', 'SOURCE', 'KIND', 'WHAT'] as const).map(own);
const MAX_SESSION_WIDTH = 40;
/** `--json` has the rest. */
const MAX_TEXT_CHARACTERS = 2000;

function* textLines(events: Iterable<ReviewEvent>, { subject, describer }: Review): Generator<Redacted> {
  const longest = subject.sessions.reduce((width, { label }) => Math.max(width, describer.name(label).length), 0);
  const widths = [24, Math.min(MAX_SESSION_WIDTH, Math.max('SESSION'.length, longest)), 6, 8, 10];
  yield tableLine(HEADINGS, widths);
  for (const event of events) {
    const { time, session, candidates, tie, source, kind } = event;
    const { text, notes } = rowOf(event, describer);
    const what = withNotes(shorten(text, MAX_TEXT_CHARACTERS), notes);
    const whose = session ? describer.name(session) : own(candidates ? '?' : '-');
    yield tableLine([formatTime(time), whose, TIE_WORDS[tie], own(source), own(kind), what], widths);
  }
}

function* jsonLines(events: Iterable<ReviewEvent>, { describer }: Review): Generator<Redacted> {
  for (const event of events) yield jsonLine(jsonOf(event, describer));
}

export function warnOfDoubts({ subject }: Review, search: PathSearch): void {
  const hasFormat1 = subject.sessions.some(({ opening }) => opening?.format === 1);
  const { untold, linked, detours, isUnwatched } = search.doubts(hasFormat1);
  const doubts = [
    untold > 0 && words`the path of ${plural(untold, 'change')} cannot be told`,
    linked > 0 && words`${plural(linked, 'change')} under other names may have reached it through a link`,
    detours.length > 0 && words`${join(detours.map(own), ' and ')} can hide where a change went`,
    isUnwatched && words`format 1 has changes only under ${join(FORMAT_1_FOLDERS.map(own), ', ')}`,
  ].filter((doubt) => doubt !== false);
  if (doubts.length > 0)
    warn(words`--path may have missed some changes: ${join(doubts, '; ')}. See timeline --kind file`);
}

export async function printTimeline(path: string, options: Filter & { json?: boolean }): Promise<void> {
  const review = new Review(await Subject.open(path));
  const { search, ...selection } = selectionOf(review, options);
  const activity = review.activity(selection);
  await writeOut({ text: (options.json ? jsonLines : textLines)(activity.finish(), review) });
  if (search) warnOfDoubts(review, search);
  if (activity.hiddenGaps > 0)
    warn(words`the filter hides ${plural(activity.hiddenGaps, 'gap')} in this evidence: see timeline --kind gap`);
  review.warnIfAltered();
}
