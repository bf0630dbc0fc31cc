import type { Redacted } from '../../redact/redacted.js';
import { encoded, printable, words } from '../../redact/words.js';

/** Markup that is ours. Anything else that goes into a page is escaped. */
export class Markup {
  constructor(readonly text: Redacted) {}
}

type Content = Markup | Redacted | number | false | null | undefined | Content[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

const escaped = (text: string): string => text.replace(/[&<>"']/g, (character) => ENTITIES[character]!);

function render(content: Content): Redacted {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return encoded(content.map(render), (pieces) => pieces.join(''));
  if (content === false || content === null || content === undefined) return words``;
  return typeof content === 'number' ? words`${content}` : encoded(printable(content), escaped);
}

const trimmed = new WeakMap<TemplateStringsArray, string[]>();

/** A template whose values stay text, between tags and in quoted attributes. */
export function html(template: TemplateStringsArray, ...values: Content[]): Markup {
  // The source's indentation would be a third of a large report.
  const parts = trimmed.get(template) ?? template.map((part) => part.replace(/\n\s*/g, ' '));
  trimmed.set(template, parts);
  return new Markup(
    encoded(values.map(render), (texts) => parts.reduce((text, part, index) => text + texts[index - 1] + part)),
  );
}
