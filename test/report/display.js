// Keyboard, colours, a narrow window and paper.
import { NARROW } from '../fixtures/browser.js';
import { arrivesAt, button, comesTo, isSeen, link, listedSteps, openView, region, says } from './page.js';
import { searchCount, step } from './page.js';
import { LONG_STEPS } from './reports.js';

const MIN_CONTRAST = 4.5;

function focusNow() {
  const element = document.activeElement;
  const { outlineStyle, boxShadow } = getComputedStyle(element);
  return { name: element.ariaLabel ?? element.innerText, isShown: outlineStyle !== 'none' || boxShadow !== 'none' };
}

/** What is cut off sideways, with no ellipsis to say so. */
function overflowing() {
  const isCut = (element) => {
    const { overflowX, textOverflow } = getComputedStyle(element);
    if (element.clientWidth <= 1 || element.matches('input, select') || textOverflow === 'ellipsis') return false;
    const clips = overflowX !== 'visible' || element === document.documentElement;
    return clips && element.scrollWidth > element.clientWidth + 1;
  };
  return [...document.querySelectorAll('*')].filter(isCut).map((element) => element.cloneNode().outerHTML);
}

const fits = async (t, page, what) => t.strictSame(await page.evaluate(overflowing), [], what);

async function eachViewFits(t, page) {
  await step(page, 1).waitFor();
  await comesTo(t, () => page.locator('[aria-busy]').count(), 0, 'all is unpacked');
  await fits(t, page, 'the steps');
  await openView(page, 'Files');
  await region(page, 'Changed').waitFor();
  await fits(t, page, 'the files');
  await openView(page, 'Network');
  await link(region(page, 'Peers'), /^(10|172)\./)
    .first()
    .click();
  await fits(t, page, 'the network');
}

/** The page's lightness, and each kind of text that stands out too little from what is behind it, as WCAG reckons it. */
function colours(least) {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  function luminance(layers) {
    for (const colour of ['white', ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const faint = [...document.querySelectorAll('main :not(svg *, option, :disabled, [aria-disabled=true])')]
    .filter(({ childNodes }) => [...childNodes].some((node) => node instanceof Text && node.data.trim()))
    .filter((element) => {
      const ground = behind(element);
      const [a, b] = [ground, [...ground, getComputedStyle(element).color]].map((layers) => luminance(layers) + 0.05);
      return Math.max(a / b, b / a) < least;
    })
    .map(({ localName, className }) => `${localName}.${className}`);
  return { isDark: luminance(behind(document.body)) < 0.1, faint: [...new Set(faint)] };
}

async function isUnpackedForPrint() {
  dispatchEvent(new Event('beforeprint'));
  await new Promise(requestAnimationFrame);
  const isUnpacked = !document.querySelector('[aria-busy]');
  dispatchEvent(new Event('afterprint'));
  return isUnpacked;
}

export const display = (reports) => ({
  crashed: {
    async 'by keyboard alone'(t, { page, open }) {
      await open(reports.crashed);
      const focused = () => page.evaluate(focusNow);
      async function tabTo(name) {
        for (let count = 0; count < 40; count++) {
          await page.keyboard.press('Tab');
          const now = await focused();
          if (!now.isShown) t.fail(`the focus is not shown on ${now.name}`);
          if (name.test(now.name)) return;
        }
        throw new Error(`Tab does not reach ${name}`);
      }
      async function leadsTo(key, number) {
        await page.keyboard.press(key);
        await comesTo(t, focused, { name: `Step ${number}`, isShown: true }, `${key} leads to step ${number}`);
      }
      await tabTo(/outside the scope/);
      await leadsTo('Enter', 4);
      await leadsTo('j', 5);
      await page.keyboard.press('Enter');
      await says(t, step(page, 5), /DNSVersionBindReqTCP/, 'Enter unfolds');
      await page.keyboard.press('Enter');
      await says(t, step(page, 5), /^(?![^]*DNSVersionBindReqTCP)/, 'and folds');
      await leadsTo('f', 9);
      await leadsTo('k', 8);
      await page.keyboard.press('/');
      await page.keyboard.type('tick 6');
      await says(t, searchCount(page), '1 of 1');
      await isSeen(t, step(page, 24).locator('mark'));

      await open(reports.crashed);
      await page.locator('.runs-page').focus();
      await tabTo(/^Time in the run/);
      for (const key of ['End', 'Shift+ArrowLeft', 'Enter']) await page.keyboard.press(key);
      await comesTo(t, () => listedSteps(page), [26, 27], 'the timeline');
      await tabTo(/^Files/);
      await page.keyboard.press('Enter');
      await link(page, /^step 26/)
        .first()
        .waitFor();
      await tabTo(/^step 26/);
      await leadsTo('Enter', 26);
    },

    async 'at 390 px nothing of a run is cut off without a cue'(t, { page, open }) {
      await page.setViewportSize(NARROW);
      await open(reports.crashed);
      await eachViewFits(t, page);
      await link(region(page, 'What is missing?'), '#24').click();
      await arrivesAt(t, page, 24);
      await button(page, /^Filters/).click();
      await button(page, /^Failed/).click();
      await comesTo(t, () => listedSteps(page), [9, 11, 27], 'the filters are within reach');
      await fits(t, page, 'the filters');
    },
  },

  altered: {
    async 'in light and dark'(t, { page, open, isFirefox }) {
      await open(reports.altered, '#q=nmap');
      await page.locator('mark[aria-current]').waitFor();
      for (const colorScheme of isFirefox ? ['dark'] : ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        t.strictSame(await page.evaluate(colours, MIN_CONTRAST), { isDark: colorScheme === 'dark', faint: [] });
      }
    },
  },

  made: {
    async 'print has every step'(t, { page, open }) {
      await open(reports.made, '#run=long');
      await says(t, step(page, 1), /said 1\./);
      await comesTo(t, () => page.evaluate(isUnpackedForPrint), true, 'the text is unpacked beforehand');
      // This runs after the page's own listener, and the browser waits for nothing more.
      await page.evaluate(() => addEventListener('beforeprint', () => (window.printed = document.body.innerText)));
      t.ok((await page.pdf({ pageRanges: '1' })).length > 0);
      const printed = await page.evaluate(() => window.printed);
      t.equal(printed.match(/^said \d+\.$/gm).length, LONG_STEPS - 1);
      t.ok(/Can this be trusted[^]*claims\.never-ran[^]*seq 3000[^]*^3000$/m.test(printed), 'and the top, unfolded');
    },

    async 'at 390 px nothing of a list of runs is cut off without a cue'(t, { page, open }) {
      await page.setViewportSize(NARROW);
      await open(reports.made);
      await page.getByRole('table').waitFor();
      await fits(t, page, 'the table of runs');
      await open(reports.made, '#run=hostile');
      await eachViewFits(t, page);
    },
  },
});
