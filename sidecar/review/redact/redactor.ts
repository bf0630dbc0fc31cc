import {
  LOGIN_PATTERN,
  OPTION_PATTERNS,
  patternSecrets,
  privateKeySecrets,
  SECRET_NAME,
  TEXT_PATTERNS,
} from './patterns.js';
import { mergeRanges, replaceRanges, type TextRange } from './ranges.js';
import type { Redacted } from './redacted.js';
import { toolSecrets } from './tools.js';

/** Shorter input, such as `y`, would blot out ordinary text. */
const MIN_SECRET_LENGTH = 3;
/** A shorter secret counts only as a whole word. */
const MIN_EMBEDDED_LENGTH = 8;
const MAX_SECRET_LENGTH = 4096;
const SECRETS_PER_PATTERN = 100;

const ASSIGNMENT = new RegExp(String.raw`^[\w.-]{0,64}?${SECRET_NAME}=(?!\^PASS\^)([^]+)`, 'dgi');
const SCRIPT_FLAG = /^-[a-z]*c$/;

const isOff = (): boolean =>
  /^(?:1|true|yes|on)$/.test(process.env.APTL_EXPERIMENT_NO_REDACT?.trim().toLowerCase() ?? '');

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function literalPatterns(secrets: string[]): RegExp[] {
  const sources = secrets.map((secret) =>
    secret.length < MIN_EMBEDDED_LENGTH
      ? `(?<![A-Za-z0-9])${escapeRegExp(secret)}(?![A-Za-z0-9])`
      : escapeRegExp(secret),
  );
  return Array.from({ length: Math.ceil(sources.length / SECRETS_PER_PATTERN) }, (_, index) => {
    const some = sources.slice(index * SECRETS_PER_PATTERN, (index + 1) * SECRETS_PER_PATTERN);
    return new RegExp(`(${some.join('|')})`, 'dg');
  });
}

/** Finds secrets by their form or their place, and those that it has been told. */
export class Redactor {
  readonly #known = new Set<string>();
  #literals: RegExp[] | undefined;

  learn(secret: string): void {
    if (secret.length < MIN_SECRET_LENGTH || this.#known.has(secret)) return;
    this.#known.add(secret.slice(0, MAX_SECRET_LENGTH));
    this.#literals = undefined;
  }

  /** Sorted and apart. */
  ranges(text: string): TextRange[] {
    if (isOff()) return [];
    this.#literals ??= literalPatterns([...this.#known].sort((a, b) => b.length - a.length));
    const patterns = [...TEXT_PATTERNS, ...this.#literals, ...(text.includes('@') ? [LOGIN_PATTERN] : [])];
    return mergeRanges([...patternSecrets(text, patterns), ...toolSecrets(text), ...privateKeySecrets(text)]);
  }

  /** How much of an unfinished line may be shown, because nothing that follows can make a secret of it. */
  settledLength(line: string): number {
    if (isOff()) return line.length;
    const spansWords = (secret: string): boolean => secret.includes(' ') && line.includes(secret.split(' ')[0]!);
    const waits = /:['"]|\b(?:echo|printf) /.test(line) || [...this.#known].some(spansWords);
    return waits ? 0 : line.lastIndexOf(' ') + 1;
  }

  text(text: string): Redacted {
    return replaceRanges(text, this.ranges(text)) as Redacted;
  }

  /** For the recorder's own words, such as a gap's reason. Only forms count there, so no secret can blot them out. */
  ownText(text: string): Redacted {
    return new Redactor().text(text);
  }

  /** An argument is one word whatever it holds, and may also be a script with words of its own. */
  argv(argv: string[]): Redacted[] {
    if (isOff()) return argv as Redacted[];
    const words = argv.map((argument) => argument.replace(/[\s'"\\;|&]/g, '~') || '~');
    const line = words.join(' ');
    const across = mergeRanges([...toolSecrets(line), ...patternSecrets(line, OPTION_PATTERNS)]).reverse();
    let offset = 0;
    return argv.map((argument, index) => {
      const start = offset;
      offset += words[index]!.length + 1;
      const spans = this.ranges(argument);
      while (across.length > 0 && across.at(-1)![0] < offset) {
        const [from, to] = across.pop()!;
        spans.push([from - start, Math.min(to - start, argument.length)]);
      }
      if (!SCRIPT_FLAG.test(argv[index - 1] ?? '')) spans.push(...patternSecrets(argument, [ASSIGNMENT]));
      return replaceRanges(argument, mergeRanges(spans)) as Redacted;
    });
  }
}
