import { UsageError } from '../base/errors.js';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const PART = /(\d+(?:\.\d+)?)(ms|[smhdw])/g;

/** Milliseconds in a duration such as `90s` or `1h30m`. */
export function parseDuration(text: string): number {
  let total = 0;
  const rest = text.replace(PART, (_part, amount: string, unit: string) => {
    total += Number(amount) * UNIT_MS[unit]!;
    return '';
  });
  if (text === '' || rest !== '' || !Number.isFinite(total)) {
    throw new UsageError('BAD_DURATION', `${JSON.stringify(text)} is not a duration: write it as 90s, 15m, 2h or 7d`);
  }
  return Math.round(total);
}
