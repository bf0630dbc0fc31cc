// How far the page is scrolled, in terms that outlast a change of the heights above.

/** `step` is the ref of the step at the top of the window, if the window is within the story, and `top` is where it begins. */
export type Position = { y: number; step?: string; top?: number };

/** How much of the window's top the toolbar covers. */
export const coveredTop = (): number =>
  parseFloat(document.documentElement.style.getPropertyValue('--toolbar-height')) || 0;

/** A link is followed before the toolbar has been measured, so what it holds must move. */
export function setCoveredTop(pixels: number): void {
  document.documentElement.style.setProperty('--toolbar-height', `${pixels}px`);
  realign();
}

export function stepAtTop(): HTMLElement | undefined {
  const line = coveredTop() + 1;
  return [...document.querySelectorAll<HTMLElement>('.step')].find(
    (step) => step.getBoundingClientRect().bottom > line,
  );
}

export function positionNow(): Position {
  const step = stepAtTop();
  const top = step?.getBoundingClientRect().top ?? Infinity;
  return step && top <= coveredTop() + 1 ? { y: scrollY, step: step.id, top } : { y: scrollY };
}

let held: { wantedY: () => number | undefined; y: number } | undefined;

function release(): void {
  held = undefined;
  document.documentElement.classList.remove('is-held');
}

/** Scrolls back to what is held, unless something else has scrolled since. */
export function realign(): void {
  if (!held) return;
  const lastY = document.documentElement.scrollHeight - document.documentElement.clientHeight;
  if (Math.abs(scrollY - Math.min(held.y, lastY)) > 2) return release();
  const y = held.wantedY();
  if (y !== undefined) scrollTo(0, y);
  held.y = scrollY;
}

/** Scrolls to `wantedY`, and stays there while the text around it is unpacked, until the reader does anything. */
export function hold(wantedY: () => number | undefined): void {
  held = { wantedY, y: scrollY };
  document.documentElement.classList.add('is-held');
  realign();
}

/** Keeps an element's top at this height in the window: by default, just under the toolbar. */
export const holdElement = (id: string, top?: number): void =>
  hold(() => {
    const box = document.getElementById(id)?.getBoundingClientRect();
    return box && scrollY + box.top - (top ?? coveredTop());
  });

new ResizeObserver(realign).observe(document.body);
for (const type of ['wheel', 'touchstart', 'pointerdown', 'keydown', 'click', 'input'])
  addEventListener(type, release, { capture: true, passive: true });
