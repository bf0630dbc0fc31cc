// Whether the evidence can be trusted, in plain words.
import { formatBytes, plural } from '../../base/amounts.js';
import { isUnconfirmed, type Finding } from './findings.js';
import type { Roster } from './roster.js';
import { describeFinding } from './summary.js';
import type { Verification } from './verification.js';

const MAX_NAMED = 3;

export interface TrustAnswer {
  /** `doubt`: nothing was found changed, but that proves less than it should. */
  tone: 'good' | 'doubt' | 'altered';
  /** A short sentence. */
  answer: string;
  /** What was altered. */
  changes?: string;
  reasons: string;
}

/** Such as `shell/pty/timing differs from what was signed`. */
const describeAlteration = (each: Finding, roster: Roster): string =>
  describeFinding({ ...each, subject: roster.name(each.subject), file: each.file && roster.show(each.file) });

export function describeAlterations(altered: Finding[], roster: Roster): string {
  const named = altered.slice(0, MAX_NAMED).map((each) => describeAlteration(each, roster));
  const more = altered.length > MAX_NAMED ? `; and ${plural(altered.length - MAX_NAMED, 'more change')}` : '';
  return `${named.join('; ')}${more}.`;
}

export function trustOf(
  { findings, keys, unverifiedBytes }: Pick<Verification, 'findings' | 'keys' | 'unverifiedBytes'>,
  roster: Roster,
): TrustAnswer {
  const has = (wanted: Finding['code']): boolean => findings.some(({ code }) => code === wanted);
  const altered = findings.filter(({ level }) => level === 'altered');
  const isPartial = unverifiedBytes > 0 || has('NOT_SYNCED');
  const caveats = [
    has('NEW_KEY') &&
      'It was signed by a key that you do not trust: the lab was recreated, or someone else signed this evidence.',
    has('NO_TRUSTED_KEY') &&
      "No trusted key was given, so whoever could change it could also have signed it again. Give the lab's key with --key.",
    has('NEWER_FORMAT') && 'Some of it is in a newer format, and was not checked: upgrade aptl-capture.',
    has('PROTECTIONS_VOID') && 'Kali had more privileges than usual, which took some protections away.',
    unverifiedBytes > 0 && `${formatBytes(unverifiedBytes)} of the evidence has no signature, and is not verified.`,
  ].filter((each) => each !== false);
  const say = (tone: TrustAnswer['tone'], answer: string, ...first: string[]): TrustAnswer => ({
    ...{ tone, answer },
    reasons: [...first, ...caveats].join(' '),
  });
  if (altered.length > 0)
    return {
      ...say('altered', 'No. It was altered after it was signed.', 'Do not rely on what was altered.'),
      changes: describeAlterations(altered, roster),
    };
  if (isUnconfirmed(findings)) return say('doubt', 'Not confirmed.');
  if (keys.length === 0) return say('doubt', 'Not confirmed.', 'Nothing here has been signed.');
  const matches = isPartial ? 'What was signed matches its signatures' : 'It matches its signatures';
  if (has('NO_TRUSTED_KEY')) return say('doubt', 'Only if you trust its key.', `${matches}.`);
  const hasVoid = has('PROTECTIONS_VOID');
  const answer = hasVoid ? 'With care.' : isPartial ? 'Yes, as far as it is signed.' : 'Yes.';
  return say(hasVoid ? 'doubt' : 'good', answer, `${matches}, made with a key that you trust.`);
}
