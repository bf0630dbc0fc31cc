import type { ComponentChild, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { grouped } from '../grouped.js';

type Props<Item> = {
  items: Item[];
  /** What the items are, in the plural. */
  label: string;
  size?: number;
  /** The index of an item that must be on the page, or -1. */
  wanted?: number;
  children(item: Item, index: number): ComponentChild;
};

/** A list that is drawn one page at a time. */
export function Paged<Item>({ items, label, size = 100, wanted = -1, children }: Props<Item>): JSX.Element {
  const [chosen, choose] = useState({ items, wanted, page: -1 });
  const list = useRef<HTMLUListElement>(null);
  const last = Math.ceil(items.length / size) - 1;
  const isChosen = chosen.page >= 0 && chosen.items === items && (wanted < 0 || chosen.wanted === wanted);
  const page = isChosen ? chosen.page : Math.floor(Math.max(0, wanted) / size);
  const first = page * size;
  const shown = items.slice(first, first + size);
  const button = (name: string, to: number): JSX.Element => {
    const isOff = to === page || to < 0 || to > last;
    const turn = (): void => {
      choose({ items, wanted, page: to });
      if (list.current!.getBoundingClientRect().top < 0) list.current!.scrollIntoView({ block: 'start' });
    };
    return (
      <button type="button" aria-disabled={isOff} onClick={isOff ? undefined : turn}>
        {name}
      </button>
    );
  };
  return (
    <>
      <ul class="list" aria-label={label} ref={list}>
        {shown.map((item, index) => children(item, first + index))}
      </ul>
      {last > 0 && (
        <nav class="list-pages" aria-label={`Pages of ${label}`}>
          <span role="status">
            {grouped(first + 1)}–{grouped(first + shown.length)} of {grouped(items.length)} {label}
          </span>
          {button('First', 0)}
          {button('Previous', page - 1)}
          {button('Next', page + 1)}
          {button('Last', last)}
        </nav>
      )}
    </>
  );
}
