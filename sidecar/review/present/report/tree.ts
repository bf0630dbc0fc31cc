import { COARSE_MS } from '../../../base/clock.js';
import type { Describer } from '../../kinds/describer.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { formatTime, join, own, shorten, slice, words } from '../../redact/words.js';
import { rowOf, TIE_WORDS } from '../rows.js';
import { html, type Markup } from './html.js';

/** page.css has a class for each. */
const MAX_DEPTH = 8;
const MAX_TEXT_CHARACTERS = 600;

/** What the tree needs of an event, which itself can be megabytes of arguments. */
export interface Leaf extends Pick<ReviewEvent, 'ref' | 'time' | 'kind' | 'source' | 'tie'> {
  basis: Redacted | undefined;
  text: Redacted;
  parent: string | undefined;
  notes: Redacted;
  /** Said only where the event does not hang under its process. */
  by: Redacted | undefined;
}

export function leafOf(event: ReviewEvent, describer: Describer): Leaf {
  const { ref, time, kind, source, tie, actor } = event;
  const { text, notes } = rowOf(event, describer, false);
  return {
    ...{ ref, time, kind, source, tie },
    basis: describer.term(event.basis),
    text: shorten(text, MAX_TEXT_CHARACTERS),
    parent: (event.kind === 'command' ? event.parent : actor)?.ref,
    notes: shorten(join(notes, ', '), MAX_TEXT_CHARACTERS),
    by: actor && describer.command(actor),
  };
}

/** Depth first, without recursion: a script that execs itself makes a chain of any length. */
function inTreeOrder(leaves: Leaf[]): [Leaf, number][] {
  const children = new Map<string | undefined, Leaf[]>([[undefined, []]]);
  for (const leaf of leaves) {
    // A parent comes before its children, so nothing can form a loop.
    (children.get(leaf.parent) ?? children.get(undefined)!).push(leaf);
    if (!children.has(leaf.ref)) children.set(leaf.ref, []);
  }
  const below = (ref: string | undefined, depth: number): [Leaf, number][] =>
    children
      .get(ref)!
      .splice(0)
      .reverse()
      .map((leaf) => [leaf, depth]);
  const ordered: [Leaf, number][] = [];
  for (let stack = below(undefined, 0), next; (next = stack.pop());) {
    ordered.push(next);
    stack.push(...below(next[0].ref, next[1] + 1));
  }
  return ordered;
}

/**
 * Processes under their parents, and what each did under it. With `start`, a click on a line seeks the player, to a tick
 * after the line's time: audit's clock lags, and the command should be on the screen.
 */
export function renderTree(leaves: Leaf[], start: number | undefined): Markup {
  const lines = inTreeOrder(leaves).map(([leaf, depth]) => {
    const { time, tie, basis, text, notes, by } = leaf;
    const [kind, source] = [own(leaf.kind), own(leaf.source)];
    const remarks = [notes, depth === 0 && by ? words`by ${by}` : own('')].filter((remark) => remark !== '');
    const cells = html`<time>${slice(formatTime(time), 11, 23)}</time>
      <span class="what d${Math.min(depth, MAX_DEPTH)}">
        ${kind !== 'command' && html`<span class="kind ${source}">${kind}</span>`} <code>${text}</code>
        <span class="quiet">${join(remarks, ', ')}</span>
      </span>
      <span class="tie ${TIE_WORDS[tie]}" title="${basis}">${source} · ${TIE_WORDS[tie]}</span>`;
    return start === undefined
      ? html`<li class="${kind}"><div>${cells}</div></li>`
      : html`<li class="${kind}">
          <button data-seek="${Math.max(0, Math.round(time - start + COARSE_MS)) / 1000}">${cells}</button>
        </li>`;
  });
  return html`<ol class="tree">
    ${lines}
  </ol>`;
}
