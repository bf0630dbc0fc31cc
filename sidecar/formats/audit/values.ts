// The forms in which the kernel writes a field's value.
import { detached } from '../../base/detached.js';

const HEX = /^(?:[0-9A-F]{2})+$/;
const [ZERO, LETTER_A, LOWER_CASE] = [0x30, 0x61, 0x20];
const MAX_REMEMBERED = 1024;

/** The number that starts at `from`, or NaN. For a few digits, `parseInt` takes several times as long. */
export function digitsAt(text: string, from: number, radix: number, to = text.length): number {
  let value = 0;
  let at = from;
  for (; at < to; at++) {
    const code = text.charCodeAt(at);
    const digit = code <= ZERO + 9 ? code - ZERO : code > 0x40 ? (code | LOWER_CASE) - LETTER_A + 10 : -1;
    if (digit < 0 || digit >= radix) break;
    value = value * radix + digit;
  }
  return at === from ? NaN : value;
}

export function decodeInteger(raw: string | undefined): number | undefined {
  if (!raw) return undefined;
  const value = raw[0] === '-' ? -digitsAt(raw, 1, 10) : digitsAt(raw, 0, 10);
  return Number.isNaN(value) ? undefined : value;
}

/**
 * A value that the kernel quoted or hex-encoded. `(null)` and a value that was cut short give undefined.
 * It can be kept, since it is no slice of the log.
 */
export function decodeText(raw: string | undefined): string | undefined {
  if (!raw) return undefined;
  if (raw[0] === '"') return raw.length > 1 && raw[raw.length - 1] === '"' ? detached(raw.slice(1, -1)) : undefined;
  return HEX.test(raw) ? Buffer.from(raw, 'hex').toString() : undefined;
}

const remembered = new Map<string, string | undefined>();

/** The same, for a value that many events share, such as a program's name. They then share one string. */
export function decodeCommonText(raw: string | undefined): string | undefined {
  if (raw === undefined) return undefined;
  let text = remembered.get(raw);
  if (text !== undefined) return text;
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  remembered.set(detached(raw), (text = decodeText(raw)));
  return text;
}
