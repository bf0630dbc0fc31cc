import { parseDuration, parseDurationOrSeconds } from './duration.js';
import { refuse, tidy } from './parser.js';

/** Epoch milliseconds. Both ends are inside it. */
export interface Interval {
  from: number;
  to: number;
}

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** `Date` writes a year after 9999 with a sign and six digits. */
const DATE = /^(\d{4}|[+-]\d{6})[-/](\d\d?)[-/](\d\d?)(?!\d)(?: ?t ?|,? )?/;
const CLOCK = /^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])m)? ?/;
const OFFSET = /^(?:z|utc|gmt)? ?(?:([+-])(\d\d?)(?::?(\d\d))?)?$/;
const YEAR_LAST = /^\d\d?[-/.]\d\d?[-/.]\d{2,4}(?!\d)/;

const refuseTime = (text: string, complaint: string): never => refuse('BAD_TIME', text, complaint);
const refuseForm = (text: string): never =>
  refuseTime(text, 'is not a time: write it as 2026-03-01, 2026-03-01 10:00:00 or +90s');

function midnightOf(text: string, [, year, month, day]: string[]): number {
  const date = new Date(0);
  date.setUTCFullYear(Number(year), Number(month) - 1, Number(day));
  if (date.getUTCMonth() === Number(month) - 1 && date.getUTCDate() === Number(day)) return date.getTime();
  return refuseTime(text, 'is not in the calendar: give a day that exists, as year, month and day');
}

/** In milliseconds after midnight. It lasts for one unit of its last digit. */
function clockInterval(text: string, [, hours, minutes, seconds, fraction, half]: (string | undefined)[]): Interval {
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59) {
    refuseTime(text, 'is not on the clock: give a time from 00:00:00 to 23:59:59');
  }
  const hour = half ? (Number(hours) % 12) + (half === 'p' ? 12 : 0) : Number(hours);
  const digits = fraction?.slice(0, 3) ?? '';
  const from = (hour * 60 + Number(minutes)) * MINUTE_MS + Number(seconds ?? 0) * 1000 + Number(digits.padEnd(3, '0'));
  return { from, to: from + (seconds === undefined ? MINUTE_MS : 10 ** (3 - digits.length)) - 1 };
}

function offsetMs(text: string, zone: string): number {
  const [match, sign, hours = 0, minutes = 0] = OFFSET.exec(zone) ?? [];
  if (match === undefined && !/^[a-z/_]+$/.test(zone)) refuseForm(text);
  if (match === undefined || Number(hours) > 23 || Number(minutes) > 59) {
    refuseTime(text, 'has a zone that is not UTC or an offset from it: write Z, UTC or an offset such as +02:00');
  }
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
}

/** The midnight that brings a time of day nearest to evidence which lasts for less than a day. */
function nearestMidnight(text: string, timeOfDayMs: number, startMs = NaN, endMs = NaN): number {
  if (endMs - startMs < DAY_MS) return Math.round(((startMs + endMs) / 2 - timeOfDayMs) / DAY_MS) * DAY_MS;
  return refuseTime(text, 'could be on several days: put the date first, as in 2026-03-01 10:00:00');
}

const instant = (ms: number): Interval => ({ from: ms, to: ms });

/**
 * The whole interval that a time names: a date is its day, and `2027-01-02 06:46:56` is that second. With no zone it is
 * UTC, as the product prints it. `+90s` is an instant, counted from `startMs`. A time with no date needs `endMs` too.
 */
export function parseTime(text: string, startMs?: number, endMs?: number): Interval {
  const lower = tidy(text).toLowerCase();
  const date = DATE.exec(lower);
  if (!date && lower.startsWith('+')) {
    if (startMs === undefined) return refuseTime(text, 'has no start to count from: give a date and a time');
    return instant(startMs + parseDuration(lower.slice(1)));
  }
  if (YEAR_LAST.test(lower)) {
    refuseTime(
      text,
      'is ambiguous, as either the day or the month may come first: start with the year, as in 2026-03-01',
    );
  }
  const afterDate = lower.slice(date?.[0].length ?? 0);
  const clock = CLOCK.exec(afterDate);
  if (!date && !clock) refuseForm(text);
  const { from, to } = clock ? clockInterval(text, clock) : { from: 0, to: DAY_MS - 1 };
  const offset = offsetMs(text, afterDate.slice(clock?.[0].length ?? 0));
  const midnight = date ? midnightOf(text, date) : nearestMidnight(text, from - offset, startMs, endMs);
  return { from: midnight + from - offset, to: midnight + to - offset };
}

/** A time within one session, where `90s` and `90` also count from its start. */
export function parseTimeInSession(text: string, startMs: number, endMs?: number): Interval {
  if (/[-/:]/.test(text)) return parseTime(text, startMs, endMs);
  return instant(startMs + parseDurationOrSeconds(tidy(text).replace(/^\+/, '')));
}
