import { CaptureError, messageOf, UsageError } from '../../base/errors.js';
import { locate, type Evidence } from '../../evidence/locate.js';
import { readCommand, startOf } from '../../evidence/session.js';
import { printable, printableJson } from '../../base/printable.js';
import { readActivity } from '../analysis/activity.js';
import { formatTime, shorten } from './format.js';
import { warn, writeOut } from './output.js';
import { escapeRegExp, type Redactor } from '../redact/redactor.js';
import { Sorter, timeKey } from '../analysis/sorter.js';
import { openSubject } from '../model/subject.js';
import { sessionNamer } from './summary.js';
import { Display } from '../redact/terminal/display.js';

/** Of a longer line, the part around its first match is shown. `--json` has the rest. */
const MAX_SHOWN = 400;
const LEAD = 100;

export interface SearchOptions {
  ignoreCase?: boolean;
  fixedStrings?: boolean;
  json?: boolean;
}

interface Hit {
  time: number;
  session: string | null;
  /** What SSH asked for, an audited exec, or a line of output. */
  source: 'session' | 'exec' | 'terminal';
  /** Seconds into the session. */
  offset?: number;
  text: string;
}

function compile(pattern: string, { ignoreCase, fixedStrings }: SearchOptions): RegExp {
  try {
    return new RegExp(fixedStrings ? escapeRegExp(pattern) : pattern, ignoreCase ? 'im' : 'm');
  } catch (error) {
    const why = messageOf(error).split(': ').at(-1);
    throw new UsageError('BAD_PATTERN', `the pattern is not a regular expression (${why}): use -F for plain text`);
  }
}

/** The pattern sees only redacted text, so that a secret cannot be guessed by searching for it. */
function* findHits(
  evidence: Evidence,
  redactor: Redactor,
  pattern: RegExp,
  report: (problem: string) => void,
): Generator<Hit> {
  const { rows } = readActivity(evidence, redactor, { kinds: ['command'], accepts: ({ text }) => pattern.test(text) });
  for (const { time, session, offset, text } of rows) yield { time, session, source: 'exec', offset, text };
  for (const session of evidence.sessions) {
    const start = startOf(session);
    const hit = (source: Hit['source'], atUs: number, text: string): Hit => {
      const ms = Math.round(atUs / 1000);
      return { time: start + ms, session: session.label, source, offset: ms / 1000, text };
    };
    if (session.unreadable) report(`${session.label}: ${session.unreadable}`);
    const command = redactor.text(readCommand(session) ?? '');
    if (command !== '' && pattern.test(command)) yield hit('session', 0, command);
    try {
      for (const { atUs, text } of new Display(session, redactor).lines())
        if (pattern.test(text)) yield hit('terminal', atUs, text);
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      report(error.message);
    }
  }
}

function excerpt(text: string, pattern: RegExp): string {
  const from = text.length > MAX_SHOWN ? text.search(pattern) - LEAD : 0;
  return shorten(from > 0 ? `…${text.slice(from)}` : text, MAX_SHOWN);
}

/** Prints the matches in time order, and returns grep's exit status. */
export async function search(given: string, path: string, options: SearchOptions): Promise<number> {
  const pattern = compile(given, options);
  const { evidence, redactor } = openSubject(locate(path));
  const nameOf = sessionNamer(options.json ? { ...evidence, runs: [] } : evidence, redactor);
  const sorter = new Sorter<Hit>();
  let [count, problems] = [0, 0];
  const report = (problem: string): void => {
    problems++;
    warn(problem);
  };
  for (const hit of findHits(evidence, redactor, pattern, report))
    sorter.add(`${timeKey(hit.time)} ${timeKey(count++)}`, hit);

  function* lines(): Generator<string> {
    for (const hit of sorter.sorted()) {
      const [time, session] = [formatTime(hit.time), hit.session && nameOf(hit.session)];
      if (options.json) yield `${printableJson({ ...hit, time, session })}\n`;
      else yield `${printable([time, session ?? '-', hit.source.padEnd(8), excerpt(hit.text, pattern)].join('  '))}\n`;
    }
  }
  await writeOut(lines());
  return problems > 0 ? 2 : Number(count === 0);
}
