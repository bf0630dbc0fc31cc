import { TICK_MS } from '../../analysis/attribution.js';
import type { Row } from '../../analysis/row.js';
import { formatTime, shorten } from '../format.js';
import { notesOf, TIE_WORDS } from '../timeline/describe.js';
import { html, type Markup } from './html.js';

/** page.css has a class for each. */
const MAX_DEPTH = 8;
const MAX_TEXT_CHARACTERS = 600;

/** What the tree needs of a row. A row itself can be megabytes of arguments. */
export interface Leaf extends Pick<Row, 'ref' | 'time' | 'kind' | 'source' | 'tie' | 'basis' | 'text'> {
  parent: string | undefined;
  notes: string;
  /** Said only where the row does not hang under its process. */
  by: string | undefined;
}

export function leafOf(row: Row, nameOf: (label: string) => string): Leaf {
  const { ref, time, kind, source, tie, basis, actor } = row;
  return {
    ...{ ref, time, kind, source, tie, basis },
    text: shorten(row.text, MAX_TEXT_CHARACTERS),
    parent: (row.parent ?? actor)?.ref,
    notes: shorten(notesOf({ ...row, actor: undefined }, nameOf).join(', '), MAX_TEXT_CHARACTERS),
    by: actor?.command,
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
  const lines = inTreeOrder(leaves).map(([{ time, kind, source, tie, basis, text, notes, by }, depth]) => {
    const cells = html`<time>${formatTime(time).slice(11, 23)}</time>
      <span class="what d${Math.min(depth, MAX_DEPTH)}">
        ${kind !== 'command' && html`<span class="kind ${source}">${kind}</span>`} <code>${text}</code>
        <span class="quiet">${[notes, depth === 0 && by && `by ${by}`].filter(Boolean).join(', ')}</span>
      </span>
      <span class="tie ${TIE_WORDS[tie]}" title="${basis}">${source} · ${TIE_WORDS[tie]}</span>`;
    return start === undefined
      ? html`<li class="${kind}"><div>${cells}</div></li>`
      : html`<li class="${kind}">
          <button data-seek="${Math.max(0, Math.round(time - start + TICK_MS)) / 1000}">${cells}</button>
        </li>`;
  });
  return html`<ol class="tree">
    ${lines}
  </ol>`;
}
