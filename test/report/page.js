// Finds things in the report as a reader does, and waits for them.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { TIMEOUT_MS } from '../fixtures/browser.js';

const POLL_MS = 50;

export const MCP_RED_RUN = '#run=e0000000000000000000000000000001';

export const step = (page, number) => page.getByRole('article', { name: `Step ${number}`, exact: true });
export const region = (page, name) => page.getByRole('region', { name });
export const button = (within, name) => within.getByRole('button', { name });
export const link = (within, name) => within.getByRole('link', { name });
export const searchBox = (page) => page.getByRole('searchbox', { name: 'Search' });
export const searchCount = (page) => page.getByRole('search').getByRole('status');
export const openView = (page, name) => link(page.getByRole('navigation', { name: 'Views' }), name).click();

// Playwright misses Firefox's moves within a document.
export const hashOf = (page) => page.evaluate(() => location.hash);
export const goBack = (page) => page.evaluate(() => history.back());

export const listedSteps = (page) =>
  page
    .getByRole('article')
    .evaluateAll((steps) => steps.map(({ ariaLabel }) => Number(/\d+/.exec(ariaLabel)?.[0] ?? 0)));

/** Waits until `read` gives `wanted`, or a text that matches it. Otherwise the case fails, and ends. */
export async function comesTo(t, read, wanted, message = String(wanted)) {
  const fits = (found) => (wanted instanceof RegExp ? wanted.test(found) : isDeepStrictEqual(found, wanted));
  const deadline = Date.now() + TIMEOUT_MS;
  for (let found; !fits((found = await read())); await sleep(POLL_MS)) {
    if (Date.now() > deadline) throw new Error(`${message}: wanted ${wanted}, but found ${JSON.stringify(found)}`);
  }
  t.pass(message);
}

export const says = (t, locator, wanted, message) => comesTo(t, () => locator.innerText(), wanted, message);

/** There is one, its start is in the window, and nothing covers it. */
function isInView([element, ...others]) {
  if (!element?.checkVisibility() || others.length > 0) return false;
  const [{ left, top, height }] = element.getClientRects();
  return element.contains(document.elementFromPoint(left + 2, top + Math.min(height / 2, 12)));
}

// `evaluateAll` takes one exchange with the browser, where `evaluate` takes several.
export const isSeen = (t, locator, message = 'is in view') =>
  comesTo(t, () => locator.evaluateAll(isInView), true, message);

export const arrivesAt = (t, page, number) =>
  isSeen(
    t,
    step(page, number).and(page.locator('[aria-current=location]')),
    `step ${number} is the place, and in view`,
  );
