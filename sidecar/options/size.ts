import { formatBytes } from '../base/amounts.js';
import { AMOUNT, amountOf, refuseAmount } from './numbers.js';
import { refuse, tidy, type Parser } from './parser.js';

const PREFIXES = ['', 'k', 'm', 'g', 't'];
const SIZE = new RegExp(`^(${AMOUNT}) ?(?:([kmgt])(i?))?(?:b|bytes?)?$`);

/** Bytes in a size such as `4096`, `1.5GB` or `1 GiB`. A kB is 1,000 bytes, and a KiB is 1,024. */
export function parseSize(text: string): number {
  const [, amount = '', prefix = '', binary] =
    SIZE.exec(tidy(text).toLowerCase()) ?? refuseAmount('BAD_SIZE', text, 'a size', '4096, 100MB or 1.5GiB');
  if (!prefix && amount.includes('.')) refuse('BAD_SIZE', text, 'has a fraction but no unit: add one, such as MB');
  const bytes = Math.round(amountOf(amount) * (binary ? 1024 : 1000) ** PREFIXES.indexOf(prefix));
  return Number.isSafeInteger(bytes) ? bytes : refuse('BAD_SIZE', text, 'is too large: give at most 9,000 TB');
}

export function sizeOfAtLeast(min: number): Parser<number> {
  return (text) => {
    const bytes = parseSize(text);
    return bytes >= min ? bytes : refuse('BAD_SIZE', text, `is too small: give at least ${formatBytes(min)}`);
  };
}
