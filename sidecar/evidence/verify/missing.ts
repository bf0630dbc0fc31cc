// What is missing, in plain words: a sentence for each cause, and one for the sessions that are whole.
import { formatBytes, formatDuration, formatTime, plural } from '../../base/amounts.js';
import { groupBy } from '../../base/groups.js';
import { SOURCES, type SourceName } from '../layout.js';
import { startOf } from '../session.js';
import { causesOf, type Caused } from './causes.js';
import { isUnconfirmed } from './findings.js';
import { clustersOf } from './pieces.js';
import { inWords, type Roster } from './roster.js';
import { ABSENCES, OUTAGES, wordsFor } from './reasons.js';
import type { Verification } from './verification.js';

const SOURCE_WORDS = { terminal: 'terminal output', packets: 'packets', audit: 'system calls', pacct: 'process exits' };
const MAX_LISTED_TIMES = 3;
/** These can name a session that has no folder. */
const NOT_HERE = ['NOT_HARVESTED', 'NOT_SYNCED', 'UNSEALED'];

export interface Missing {
  says: string;
  /** In time order, and apart. Epoch milliseconds. */
  intervals: { start: number; end: number }[];
  /** The labels of the sessions that it touched. */
  sessions: string[];
}

type Clock = (time: number) => string;

/** UTC. The day is given only where there is more than one. */
function clockFor(times: number[]): Clock {
  const days = new Set(times.map((time) => formatTime(time).slice(0, 10)));
  return (time) =>
    formatTime(time)
      .replace('T', ' ')
      .slice(days.size > 1 ? 0 : 11, 19);
}

function whenOf({ times }: Caused, clock: Clock): string {
  const starts = times.map(({ start }) => clock(start));
  const at = times.some(({ isLoose }) => isLoose) ? 'after' : 'at';
  if (starts.length === 1) return `${at} ${starts[0]}`;
  if (starts.length > MAX_LISTED_TIMES)
    return `${plural(starts.length, 'time')} between ${starts[0]} and ${starts.at(-1)}`;
  return `${starts.length === 2 ? 'twice' : plural(starts.length, 'time')}, ${at} ${inWords(starts)}`;
}

function describeCause(caused: Caused, roster: Roster, clock: Clock): Missing {
  const { cause, times, sources, terminalBytes, packets, unstoredSessions } = caused;
  const intervals = clustersOf(times, 0).map(({ start, end }) => ({ start, end }));
  const ms = intervals.reduce((sum, { start, end }) => sum + end - start, 0);
  const [isOpen, isLoose] = [times.some((time) => time.isOpen), times.some((time) => time.isLoose)];
  const bound = isLoose ? (isOpen ? 'about ' : 'up to ') : isOpen ? 'at least ' : '';
  const duration = ms > 0 && bound + formatDuration(ms);
  const amounts: Partial<Record<SourceName, string>> = {
    ...(terminalBytes > 0 && { terminal: ` (${formatBytes(terminalBytes)})` }),
    ...(packets.count > 0 && { packets: ` (${packets.isExact ? '' : 'at least '}${plural(packets.count, 'packet')})` }),
  };
  const what = inWords(
    SOURCES.flatMap((source) => (sources.has(source) ? SOURCE_WORDS[source] + (amounts[source] ?? '') : [])),
    SOURCES.length,
  );
  let effect: string;
  if (OUTAGES.includes(cause)) {
    const was = cause === 'host-down' || cause === 'rejoin' ? 'the recorder was' : 'was';
    effect = !duration
      ? ''
      : times.length > 1
        ? `, and ${was} away for ${duration} in all`
        : ` and ${was} away for ${duration}`;
  } else if (times.length > 1) effect = `, which left gaps in ${what}${duration ? `, ${duration} in all` : ''}`;
  else effect = `, which left a gap ${duration ? `of ${duration} ` : ''}in ${what}`;
  const sessions = [...caused.sessions].map(({ label }) => label);
  const unstored = unstoredSessions > 0 ? ` ${plural(unstoredSessions, 'session')} could not be stored at all.` : '';
  const touched =
    sessions.length > 0 ? ` That touched ${roster.describe(sessions)}.` : ' That touched no recorded session.';
  const words = wordsFor(cause);
  return {
    says: `${words} ${whenOf(caused, clock)}${effect}.${sessions.length === 0 && unstored ? '' : touched}${unstored}`,
    ...{ intervals, sessions },
  };
}

/** A sentence for each cause. */
export function missingOf({ findings }: Pick<Verification, 'findings'>, roster: Roster): Missing[] {
  const causes = causesOf(findings, roster.channels);
  const starts = causes.flatMap(({ times }) => times.map(({ start }) => start));
  const clock = clockFor([...starts, ...roster.channels.flatMap(([first]) => (first!.opening ? startOf(first!) : []))]);
  const hasCrashed = causes.some(({ cause }) => cause === 'crash' || cause === 'host-down');
  const absent = [...groupBy(findings, ({ code }) => code)].flatMap(([code, alike]): Missing | [] => {
    const say = ABSENCES[code];
    if (!say || (code === 'JOURNAL_TORN' && hasCrashed)) return [];
    const isOfSession = ({ file }: (typeof alike)[0]): boolean => !file && !code.startsWith('JOURNAL_');
    const sessions = alike.filter(isOfSession).map(({ subject }) => subject);
    const files = new Set(alike.flatMap(({ file }) => file ?? [])).size;
    const what = [
      ...(sessions.length > 0 ? [roster.describe(sessions, true)] : []),
      ...(files > 0 ? [`${plural(files, 'file')} of the lab`] : []),
    ];
    const says = say(inWords(what), roster.count(sessions) + files === 1);
    return { says, intervals: [], sessions: sessions.filter((label) => roster.has(label)) };
  });
  return [...causes.map((caused) => describeCause(caused, roster, clock)), ...absent];
}

/** What is left to say after `missing`. A session is whole only if all of it is verified, and can be believed. */
export function restOf(
  { findings, sessions }: Pick<Verification, 'findings' | 'sessions'>,
  missing: Missing[],
  roster: Roster,
): string {
  const flawed = new Set([
    ...sessions.flatMap(({ label, verdict, unverifiedBytes }) =>
      verdict !== 'intact' || unverifiedBytes > 0 ? label : [],
    ),
    ...missing.flatMap((each) => each.sessions),
  ]);
  const total = roster.channels.length;
  const count = roster.channels.filter((attempts) => attempts.every(({ label }) => !flawed.has(label))).length;
  const isAltered = findings.some(({ level }) => level === 'altered');
  const isInDoubt =
    isUnconfirmed(findings) ||
    findings.some(({ level, code, subject }) => code === 'NEW_KEY' || (level === 'altered' && !roster.has(subject)));
  const isSure = !isAltered && !isInDoubt && count === total;
  const lead = missing.length > 0 ? [] : [isSure ? 'Nothing is missing.' : 'No gap was recorded.'];
  const [is, shows] = count === 1 ? ['is', 'shows'] : ['are', 'show'];
  const number = plural(count, 'session');
  const others = count === 1 ? 'The other one' : `The other ${missing.length > 0 ? number.split(' ')[0] : number}`;
  const areAllHere = !findings.some(({ subject, code }) => NOT_HERE.includes(code) && !roster.has(subject));
  const here = count === 1 ? 'The one that is here' : `The ${number} that are here`;
  const who = count < total ? others : !areAllHere ? here : count === 1 ? 'Its one session' : `All ${number}`;
  const isSaid = count === 0 || (isInDoubt && missing.length === 0);
  return [...lead, ...(isSaid ? [] : [`${who} ${isInDoubt ? `${shows} no gap` : `${is} whole`}.`])].join(' ');
}
