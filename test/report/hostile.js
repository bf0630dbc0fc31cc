// What the agent typed, printed and named stays text.
import { button, comesTo, link, openView, region, says, searchBox, step } from './page.js';
import { MARKUP } from './reports.js';

/** Anything that only the agent's text can have put into the page. */
function intruders() {
  const app = document.getElementById('app');
  const elements = app.querySelectorAll('img, script, template, [src], [onerror], a:not([href^="#"])');
  const labels = [...app.querySelectorAll('[title], [aria-label]')].flatMap(({ title, ariaLabel }) => [
    title,
    ariaLabel,
  ]);
  const texts = [document.title, app.textContent, ...labels].join();
  return [...[...elements].map(({ outerHTML }) => outerHTML), ...(texts.match(/.{0,60}(\u202e|\x1b|hunter2)/g) ?? [])];
}

export const hostile = (reports) => ({
  made: {
    async 'markup, escapes and links stay text in every view'(t, { page, open, trouble }) {
      async function staysText(locator, what, wanted = /<img src=x onerror=alert\(\d\)>.*\\u202e/) {
        await says(t, locator, wanted, `${what} shows it`);
        t.strictSame(await page.evaluate(intruders), [], what);
      }
      await open(reports.made);
      await staysText(page.getByRole('row', { name: /^hostile/ }), 'the table of runs', /altered[^]*<\/script>/i);
      await link(page, 'hostile').click();
      await staysText(region(page, 'What needs attention?'), 'a flag', /<\/script>/);
      await region(page, 'What is missing?').getByText('Details').click();
      await staysText(region(page, 'What is missing?'), 'a finding');
      await staysText(step(page, 1), 'the output', /<img src=x.*\nlink javascript:alert\(4\)\nend/);
      await button(step(page, 1), /effects/).click();
      await staysText(step(page, 1), 'an effect', /\\u202e.*\\x1b\[2J/);
      await searchBox(page).fill(MARKUP);
      await staysText(page.locator('mark[aria-current]'), 'a match', MARKUP);
      await searchBox(page).fill('');

      await button(step(page, 1), /^Play/).click();
      await staysText(page.getByRole('dialog').locator('.ap-term'), 'playback', /<img src=x[^]*link[^]*end/);
      await button(page.getByRole('dialog'), 'Close').click();
      await openView(page, 'Files');
      await staysText(region(page, 'Changed'), 'a path');
      await openView(page, 'Network');
      await link(region(page, 'Peers'), '10.0.0.3').click();
      await staysText(region(page, 'Peers'), 'a request', /<img\/src=x/);

      const given = encodeURIComponent('<img src=x onerror=alert(6)>\u202e');
      await open(reports.made, `#run=hostile&step=${given}&session=${given}`);
      await staysText(page.getByText('This link names a step'), 'a link');

      t.strictSame(trouble, []);
      await page.evaluate(() => {
        document.body.append(Object.assign(document.createElement('script'), { textContent: 'alert(7)' }));
        fetch('data:,').catch(() => {});
      });
      const violated = () => trouble.filter((text) => text.startsWith('violated')).sort();
      await comesTo(
        t,
        violated,
        ['violated connect-src', 'violated script-src-elem'],
        'the policy stops, and is noticed',
      );
      t.notMatch(trouble.join(), 'dialog');
      trouble.length = 0;
    },
  },
});
