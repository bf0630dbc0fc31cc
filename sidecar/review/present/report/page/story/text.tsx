import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { plural } from '../../../../../base/amounts.js';
import type { StepData } from '../../data/story.js';
import { CapNote } from '../cap.js';
import { grouped } from '../grouped.js';
import { coveredTop } from '../position.js';
import { Marked } from '../search/marked.js';
import type { Fold } from './folds.js';
import { OUTPUT_FOLDING, pageAt, pageCountOf } from './pieces.js';

type Props = { fold: Fold; index: number };

/** Shows another page or folds the text, and keeps its start in view and the keyboard's focus in its step. */
async function turn(fold: Fold, page: number | undefined, control: HTMLElement): Promise<void> {
  const [text, step] = [control.closest('.text')!, control.closest<HTMLElement>('.step')!];
  const wasUnfolded = fold.page.peek() !== undefined;
  await fold.show(page);
  requestAnimationFrame(() => {
    if (!control.isConnected) step.focus({ preventScroll: true });
    if (wasUnfolded && text.getBoundingClientRect().top < coveredTop()) text.scrollIntoView();
  });
}

function Pager({ fold, what }: { fold: Fold; what: string }): JSX.Element | null {
  const input = useRef<HTMLInputElement>(null);
  const [page, count] = [fold.page.value, pageCountOf(fold.source)];
  if (page === undefined) return null;
  const button = (label: string, to: number | undefined): JSX.Element => {
    const isOff = to !== undefined && (to < 0 || to >= count || to === page);
    return (
      <button
        class="link"
        aria-disabled={isOff}
        onClick={({ currentTarget }) => isOff || void turn(fold, to, currentTarget)}
      >
        {label}
      </button>
    );
  };
  const typed = (): void => {
    const number = Math.min(count, Math.max(1, Math.round(input.current!.valueAsNumber) || 1));
    void turn(fold, number - 1, input.current!);
  };
  return (
    <div class="pager" role="group" aria-label={`Pages of the ${what}`}>
      {button(`Fold the ${what}`, undefined)}
      {count > 1 && (
        <>
          <label>
            Page <input ref={input} type="number" min={1} max={count} value={page + 1} onChange={typed} /> of{' '}
            {grouped(count)}
          </label>
          {button('First', 0)}
          {button('Previous', page - 1)}
          {button('Next', page + 1)}
          {button('Last', count - 1)}
        </>
      )}
      <span class="quiet">{plural(fold.source.lines, 'line')}</span>
    </div>
  );
}

/** Takes the room that the text will, so that little moves when it comes. */
function Unpacking({ fold, lines }: { fold: Fold; lines: number }): JSX.Element {
  if (fold.error.value !== undefined) return <p class="cap">{fold.error.value}</p>;
  return (
    <pre class="unpacking quiet" aria-busy="true" style={{ height: `${lines}lh` }}>
      Unpacking…
    </pre>
  );
}

export const foldedLines = (lines: number): number =>
  lines <= OUTPUT_FOLDING.whole.lines ? lines : OUTPUT_FOLDING.head.lines + OUTPUT_FOLDING.tail.lines + 1;

export function Text({ fold, index, name }: Props & { name: 'command' | 'output' }): JSX.Element {
  const unfold = async (at: number, control: HTMLElement): Promise<void> =>
    turn(fold, await pageAt(fold.source, at), control);
  return (
    <div class={`text ${name}`}>
      {fold.pieces.value?.map((piece) =>
        'text' in piece ? (
          <pre>
            <Marked text={piece.text} step={index} name={name} offset={piece.at} />
          </pre>
        ) : (
          <button class="link fold" onClick={({ currentTarget }) => void unfold(piece.at, currentTarget)}>
            <span class="on-screen">Show </span>
            {piece.folds}
          </button>
        ),
      ) ?? <Unpacking fold={fold} lines={foldedLines(fold.source.lines)} />}
      <Pager fold={fold} what={name} />
    </div>
  );
}

/**
 * Each line is a kind, a tab and a description, but a page can begin inside a long one. Only the whole list has the
 * offsets that a search counts.
 */
function EffectRows({ text, at, step }: { text: string; at: number; step?: number }): JSX.Element {
  const rows = [...text.matchAll(/^(?:([^\t\n]*)\t|(?=.))(.*)$/gm)].map(
    ({ 0: line, 1: kind = '', 2: description, index }) => (
      <div>
        <dt>
          <Marked text={kind} step={step} name="effects" offset={at + index} />
        </dt>
        <dd>
          <Marked
            text={description!}
            step={step}
            name="effects"
            offset={at + index + line.length - description!.length}
          />
        </dd>
      </div>
    ),
  );
  return <dl class="rows">{rows}</dl>;
}

export function Effects({ fold, index, step }: Props & { step: StepData }): JSX.Element {
  const [pieces, isFolded] = [fold.pieces.value, fold.page.value === undefined];
  const { summary, effects } = step;
  const all = effects!.cap
    ? 'List the effects'
    : effects!.lines === 1
      ? 'Details'
      : `All ${plural(effects!.lines, 'effect')}`;
  return (
    <div class="text effects">
      {isFolded && (
        <button class="link more" onClick={({ currentTarget }) => void turn(fold, 0, currentTarget)}>
          {all}
        </button>
      )}
      {pieces?.map((piece) => 'text' in piece && <EffectRows {...piece} step={isFolded ? undefined : index} />) ?? (
        <Unpacking fold={fold} lines={summary?.lines ?? 1} />
      )}
      {isFolded && summary && summary.more > 0 && <p class="quiet rest">and {plural(summary.more, 'more effect')}</p>}
      <Pager fold={fold} what="effects" />
      {effects!.cap && <CapNote {...effects!.cap} />}
    </div>
  );
}
