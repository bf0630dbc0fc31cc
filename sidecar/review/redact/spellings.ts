import { unescape as percentDecoded } from 'node:querystring';
import { unquoted } from '../../formats/shell-words.js';
import { looksDistinctive } from './distinctive.js';
import { MIN_SECRET_LENGTH } from './known.js';
import type { Rule } from './rules/rule.js';

const HASH_PAIR = /^([0-9a-f]{32})?:([0-9a-f]{32})$/i;
const HEX = /^[0-9a-f]{16,}$/i;
/** Shorter values of cookies, such as `low` or `en-US`, are settings. */
const MIN_COOKIE_LENGTH = 8;
const COOKIE_ATTRIBUTE = /^\s*(?:path|domain|expires|max-age|samesite)=/i;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

const afterFirst = (sign: string, text: string): string => text.slice(text.indexOf(sign) + 1);

function partsOf(value: string, holds: Rule['holds']): string[] {
  const halves = HASH_PAIR.exec(value);
  if (halves) return [halves[1] ?? '', halves[2]!];
  const cracked = /^([0-9a-f]{32,64}) \((.+)\)$/.exec(value);
  if (cracked) return cracked.slice(1);
  if (holds === 'pair') {
    const lines = value.split(/\\n|\n/);
    return lines
      .flatMap((line) => [line, afterFirst(':', line), ...line.split(':').filter((part) => HEX.test(part))])
      .concat(/^[0-9a-f:]{80,}:([^:]+)$/i.exec(value)?.[1] ?? []);
  }
  if (holds === 'base64-pair')
    return /^[ -9;-~]*:([ -~]+)$/.exec(Buffer.from(value, 'base64').toString())?.slice(1) ?? [];
  if (holds !== 'cookies') return [];
  const cookies = value.split(';').filter((cookie) => !COOKIE_ATTRIBUTE.test(cookie));
  return cookies.map((cookie) => afterFirst('=', cookie)).filter(({ length }) => length >= MIN_COOKIE_LENGTH);
}

/** What a value stands for, under each kind of quoting that it may be in. */
function decoded(value: string): string[] {
  const forms = [value, value.replace(/(?<![,.;)}\]])[,.;)}\]]{1,3}$/, '')];
  if (/['"\\]/.test(value)) {
    // The quotes around the value have been left out, so `it'\''s` needs them back.
    forms.push(unquoted(value), value.replace(/\\(.)/g, '$1'), value.replace(/'\\''|'"'"'|''/g, "'"));
  }
  if (/[%+]/.test(value)) forms.push(percentDecoded(value), percentDecoded(value.replaceAll('+', ' ')));
  if (value.includes('&')) forms.push(value.replace(/&(amp|lt|gt|quot|apos);/g, (_, name: string) => ENTITIES[name]!));
  return forms;
}

/** How a value is written in a URL, in JSON, in a shell and in a host's name, and a hash in either letter case. */
function encoded(value: string): string[] {
  if (HEX.test(value)) return [value, value.toLowerCase(), value.toUpperCase()];
  if (value.length > 128) return [value];
  if (!/[^\w.-]/.test(value)) {
    const small = value.toLowerCase();
    return small !== value && looksDistinctive(small) ? [value, small] : [value];
  }
  const inUrl = encodeURIComponent(Buffer.from(value).toString());
  const strictly = inUrl.replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  const inShell = [value.replace(/[ !"$&'()*;<>?\\`|]/g, '\\$&'), value.replaceAll("'", "'\\''")];
  return [value, inUrl, strictly, strictly.replaceAll('%20', '+'), JSON.stringify(value).slice(1, -1), ...inShell];
}

/** The ways in which a secret that was given as `value` may be seen elsewhere. */
export function spellingsOf(value: string, holds?: Rule['holds']): string[] {
  if (!holds && /^[\w-]*$/.test(value)) return value.length < MIN_SECRET_LENGTH ? [] : encoded(value);
  const whole = holds === 'cookies' && value.includes('=') ? [] : [value];
  const plain = new Set([...whole, ...partsOf(value, holds)].flatMap(decoded));
  return [...new Set([...plain].filter(({ length }) => length >= MIN_SECRET_LENGTH).flatMap(encoded))];
}
