import { isUnconfirmed } from '../../evidence/verify/findings.js';
import type { Verification } from '../../evidence/verify/verify.js';
import type { Redacted } from '../redact/redacted.js';
import { own } from '../redact/words.js';

const VERDICTS = {
  intact: ['Intact', 'Every file matches its signed record, and no loss was recorded.'],
  incomplete: ['Incomplete', 'Parts are missing, or not yet signed and so not verified. The rest is as it was signed.'],
  unconfirmed: ['Not confirmed', 'No change was found, but a key or format is not a known one.'],
  altered: ['Altered', 'Files differ from their signed records. Do not rely on what follows.'],
} as const;

export function describeVerdict({ verdict, findings }: Verification): { title: Redacted; meaning: Redacted } {
  const [title, meaning] = VERDICTS[isUnconfirmed(findings) ? 'unconfirmed' : verdict];
  return { title: own(title), meaning: own(meaning) };
}
