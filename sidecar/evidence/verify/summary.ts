import { formatBytes, plural } from '../../base/amounts.js';
import { printable } from '../../base/printable.js';
import { isUnconfirmed, LEVELS_WORST_FIRST, type Finding } from './findings.js';
import type { Verification } from './verification.js';

/** The worst comes last, next to the verdict. */
const ORDER = LEVELS_WORST_FIRST.toReversed();

export const describeFinding = ({ subject, file, message }: Finding): string =>
  file ? `${subject}/${file} ${message}` : `${subject}: ${message}`;

function describeUnread({ sessions, segments }: NonNullable<Verification['unread']>): string {
  const what = [sessions > 0 && plural(sessions, 'session'), segments > 0 && plural(segments, 'unowned file')];
  return `${what.filter(Boolean).join(' and ')} unchanged since an earlier harvest's check`;
}

/** The verdict, with what was checked and against which key. */
export function lastLineOf(verification: Verification): string {
  const { verdict, findings, sessionCount, keys, trustFile, files, bytes, unread, unverifiedBytes } = verification;
  const trusted = keys.filter((key) => key.trusted).map(({ id }) => id);
  const signer = trusted.length > 0 ? `trusted key ${trusted.join(', ')} (${trustFile})` : 'no trusted key';
  const incomplete = unverifiedBytes > 0 ? 'Incomplete, and partly not verified' : 'Unaltered but incomplete';
  const headline = { intact: 'Intact', incomplete, altered: 'ALTERED' }[verdict];
  const unsigned = unverifiedBytes > 0 ? `; ${plural(unverifiedBytes, 'byte')} not verified` : '';
  const read = `${plural(files, 'file')}, ${formatBytes(bytes)}${unread ? ` read now; ${describeUnread(unread)}` : ''}`;
  return `${isUnconfirmed(findings) ? 'Not confirmed' : headline}: ${plural(sessionCount, 'session')}, ${read}${unsigned}; ${signer}`;
}

/** The findings, one a line; with `answers`, what they come to in plain words; and then the verdict. */
export function summarize(verification: Verification, answers = false): string {
  const { findings, summary } = verification;
  const lines = ORDER.flatMap((level) =>
    findings
      .filter((each) => each.level === level)
      .map((each) => `${level.padEnd(10)} ${describeFinding(each)} [${each.code}]`),
  );
  const plain = [
    ...(lines.length > 0 ? [''] : []),
    ...['Can this be trusted?', `  ${summary.trust}`],
    ...['What is missing?', ...summary.missing.map((sentence) => `  ${sentence}`), ''],
  ];
  return [...lines, ...(answers ? plain : []), lastLineOf(verification)].map((line) => `${printable(line)}\n`).join('');
}
