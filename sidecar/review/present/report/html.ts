import { printable } from '../../../base/printable.js';

/** Markup that is ours. Anything else that goes into a page is escaped. */
export class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | false | null | undefined | Content[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === null || content === undefined) return '';
  return printable(`${content}`).replace(/[&<>"']/g, (character) => ENTITIES[character]!);
}

const trimmed = new WeakMap<TemplateStringsArray, string[]>();

/** A template whose values stay text, between tags and in quoted attributes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  // The source's indentation would be a third of a large report.
  if (!trimmed.has(parts))
    trimmed.set(
      parts,
      parts.map((part) => part.replace(/\n\s*/g, ' ')),
    );
  return new Markup(trimmed.get(parts)!.reduce((text, part, index) => text + render(values[index - 1]) + part));
}
