import { plural } from '../../../base/amounts.js';
import { amountLost } from '../../../evidence/verify/findings.js';
import { describeFinding } from '../../../evidence/verify/summary.js';
import type { GapCause } from '../../model/gaps.js';

/** The recorder's own words, not yet redacted. A gap's ref is a hash of them, so they do not change. */
export function gapSentence(cause: GapCause): string {
  switch (cause.type) {
    case 'recorded':
      return `${amountLost(cause.gap)} lost: ${cause.gap.reason}${cause.gap.detail ? ` (${cause.gap.detail})` : ''}`;
    case 'clock-step':
      return `the wall clock stepped by ${cause.stepMs} ms: times before and after do not compare`;
    case 'unreadable':
      return cause.file ? `${cause.file}: ${cause.why}` : cause.why;
    case 'unsealed':
      return 'the session was still open when this copy was made';
    case 'unrecorded':
      return 'this login bypassed the recorder';
    case 'ended-early':
      return `recording ended early: ${cause.reason}`;
    case 'denied':
      return `${cause.run}/${cause.session} was refused, for lack of ${cause.missing.join(', ')}`;
    case 'undecoded':
      return `${plural(cause.packets, 'packet')} left out: ${cause.why}`;
    case 'journal':
      return cause.finding.message;
    case 'finding':
      return describeFinding(cause.finding);
  }
}

/** A gap's `error` in `--json`, and its disclosure in the projection. */
export function gapReason(cause: GapCause): string {
  if (cause.type === 'recorded') return cause.gap.reason;
  if (cause.type === 'ended-early') return cause.reason;
  if (cause.type === 'finding') return cause.finding.level === 'altered' ? 'altered' : 'absent';
  return cause.type;
}
