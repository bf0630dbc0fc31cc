// Which of the journal's older parts a verdict needs.
import { join } from 'node:path';
import { partFile, readIndex, shortName, topicOf, type Part, type PartCache } from './journal-files.js';
import { JOURNAL_FILE } from './layout.js';
import type { IndexLine, PartHeader } from './schema.js';
import type { JournalLine } from './unsettled.js';

/** Epoch milliseconds. What has not ended runs to Infinity. */
export type Interval = [from: number, to: number];

export const overlap = (a: Interval, b: Interval): boolean => a[0] <= b[1] && b[0] <= a[1];

/** The shortest interval that holds all of these. */
export const enclosing = (intervals: Interval[]): Interval =>
  intervals.reduce<Interval>(
    (all, [from, to]) => [Math.min(all[0], from), Math.max(all[1], to)],
    [Infinity, -Infinity],
  );

/** What a verdict is about, where that is less than a whole volume. */
export interface Focus {
  run?: string;
  /** The times of the sessions that are present. */
  intervals: Interval[];
  /** Segments that are present. Their parts are read if they are there, and not missed if they are not. */
  segments?: string[];
}

export interface NeededPart {
  number: number;
  /** Relative to the lab's folder. */
  file: string;
  /** Set if the part is wanted only for what it says of these segments and unrecorded logins. */
  topics?: Set<string>;
  isOptional?: boolean;
}

export interface JournalPlan {
  current?: Part;
  header?: PartHeader;
  /** Absent if there is no header, or if the file is not what the header signed. */
  index?: IndexLine[];
  /** Oldest first. A part that is absent may show that others are needed, once it has been fetched. */
  older: NeededPart[];
}

function mentioning(index: IndexLine[], names: Iterable<string>): number[] {
  const wanted = new Set([...names].map(shortName));
  const [only] = wanted;
  if (wanted.size === 0) return [];
  const mentions = (names: string): boolean =>
    wanted.size === 1 ? names.includes(only!) : names.split(' ').some((name) => wanted.has(name));
  return index.flatMap(({ names }, number) => (mentions(names) ? number : []));
}

/** A session's time after one more of its lines. It begins at its first line, and ends at the first that is not `open`. */
export function sessionInterval(known: Interval | undefined, { type, at }: JournalLine): Interval {
  const [from, to] = known ?? [Date.parse(at), Infinity];
  return [from, type === 'open' ? to : Math.min(to, Date.parse(at))];
}

function intervalsOfRun(lines: JournalLine[], run: string | undefined): Interval[] {
  const sessions = new Map<string, Interval>();
  for (const line of lines)
    if ('attempt' in line && line.run === run) sessions.set(line.id, sessionInterval(sessions.get(line.id), line));
  return [...sessions.values()];
}

/** Chooses the parts that name the run, those of its time, and later ones about a segment or login of that time. */
export function planJournal(lab: string, cache: PartCache, focus?: Focus): JournalPlan {
  const current = cache.read(join(lab, JOURNAL_FILE));
  const first = current?.damage ? undefined : current?.entries[0];
  const header = first?.type === 'part' ? first : undefined;
  const index = header && readIndex(lab, header);
  if (!current || !header || !index) return { current, header, older: [] };
  const needed = (number: number): NeededPart => ({ number, file: partFile(header.chain, number) });
  if (!focus) return { current, header, index, older: index.map((_line, number) => needed(number)) };

  const linesOf = (number: number): JournalLine[] => cache.read(join(lab, needed(number).file))?.entries ?? [];
  const own = mentioning(index, focus.run ? [focus.run] : []);
  const ofRun = (lines: JournalLine[]): JournalLine[] =>
    lines.filter((line) => 'run' in line && line.run === focus.run);
  const lines = [...own.flatMap((number) => ofRun(linesOf(number))), ...ofRun(current.entries)];
  const whole = enclosing([...focus.intervals, ...intervalsOfRun(lines, focus.run)]);
  const during = index.flatMap(({ spans }, number) => (spans.some((each) => overlap(each, whole)) ? number : []));
  const parts = new Map([...own, ...during].map((number) => [number, needed(number)]));

  const topics = new Set<string>();
  for (const number of parts.keys()) {
    for (const line of linesOf(number)) {
      for (const each of line.type === 'part' ? line.carried : [line]) topics.add(topicOf(each) ?? '');
    }
  }
  topics.delete('');
  const firstPart = Math.min(...parts.keys());
  const later = mentioning(index, topics).filter((number) => number > firstPart);
  for (const name of focus.segments ?? []) topics.add(name);
  for (const number of later) if (!parts.has(number)) parts.set(number, { ...needed(number), topics });
  for (const number of mentioning(index, focus.segments ?? [])) {
    if (!parts.has(number)) parts.set(number, { ...needed(number), topics, isOptional: true });
  }
  return { current, header, index, older: [...parts.values()].sort((a, b) => a.number - b.number) };
}
