// Search, filters, the other views, the timeline and playback.
import { LONG_STEPS } from './reports.js';
import * as reader from './page.js';

const { arrivesAt, button, comesTo, isSeen, link, listedSteps, MCP_RED_RUN, openView, region, says, step } = reader;
const { searchBox, searchCount } = reader;

const currentMark = (within) => within.locator('mark[aria-current]');
const row = (within, name) =>
  within
    .getByRole('listitem')
    .filter({ has: link(within.page(), name) })
    .first();

export const finding = (reports) => ({
  crashed: {
    async 'the filters'(t, { page, open }) {
      await open(reports.crashed);
      const lists = (numbers, message) => comesTo(t, () => listedSteps(page), numbers, message);
      await button(page, /^Failed/).click();
      await lists([9, 11, 27], 'failed');
      await button(page, /^Flagged/).click();
      await lists([9], 'failed and flagged');
      await page.getByLabel('Kind').selectOption('tls');
      await says(t, region(page, 'Steps'), /No step passes the filters/);
      await button(page, /^Failed/).click();
      await lists([5], 'flagged, and of a kind');
      await link(region(page, 'What is missing?'), '#24').click();
      await arrivesAt(t, page, 24);
    },

    async 'a stretch of the timeline narrows the page'(t, { page, open }) {
      await open(reports.crashed);
      const { x, y, width, height } = await page.getByRole('slider').boundingBox();
      await page.mouse.move(Math.round(x + width * 0.12), Math.round(y + height / 2));
      await page.mouse.down();
      await page.mouse.move(Math.round(x + width * 0.3), Math.round(y + height / 2), { steps: 2 });
      await page.mouse.up();
      await comesTo(t, () => listedSteps(page), [5], 'to the step that ran then');
      await openView(page, 'Files');
      await says(t, region(page, 'Changed'), /No file changes in this part/);
      await button(page, 'Show the whole run').click();
      await says(t, region(page, 'Changed'), /\/etc\/hosts/);
    },

    async 'playback opens at its step'(t, { page, open }) {
      await open(reports.crashed);
      t.equal(await button(step(page, 1), /^Play/).count(), 0, 'a step with no terminal has none');
      await button(step(page, 21), /^Play the full screen/).waitFor();
      await button(step(page, 22), /^Play/).click();
      const player = page.getByRole('dialog', { name: /step 22/ });
      // Eight seconds into the session, and with what came before it on the screen.
      await says(t, player.locator('.ap-term'), /nc -lvn 4444[^]*cat \/tmp\/notes\.txt/);
      await says(t, player.locator('time'), /06:42:54/);
      await page.keyboard.press('Escape');
      await player.waitFor({ state: 'detached' });
      await comesTo(t, () => page.locator(':focus').getAttribute('aria-label'), /step 22/, 'the focus returns');
    },

    async 'a search finds output, a file, a typed command and a request'(t, { page, open }) {
      await open(reports.crashed);
      for (const [text, number] of [
        ['dnsversionbindreq', 5],
        ['.notes.txt.swx', 21],
        ['head -3 /etc/passwd', 19],
        ['GET http://target/backup.zip', 7],
      ]) {
        await searchBox(page).fill(text);
        await says(t, searchCount(page), /^1 of \d$/);
        await isSeen(t, currentMark(step(page, number)), `${text} is marked in step ${number}`);
      }

      await searchBox(page).fill('Nmap done');
      await says(t, searchCount(page), /^\d of 2$/);
      const first = Number((await searchCount(page).innerText())[0]);
      t.strictSame(await page.locator('mark').allInnerTexts(), ['Nmap done', 'Nmap done']);
      for (const [name, ordinal] of [
        ['Next match', 3 - first],
        ['Previous match', first],
      ]) {
        await button(page, name).click();
        await says(t, searchCount(page), `${ordinal} of 2`);
        await isSeen(t, currentMark(step(page, 3 + ordinal)), name);
      }

      await searchBox(page).fill('Summer2026');
      await says(t, searchCount(page), 'No matches', 'a secret is not found');
      t.equal((await listedSteps(page)).filter(Boolean).length, 27, 'and the steps stay');
    },

    async 'a file leads to its step'(t, { page, open }) {
      await open(reports.crashed);
      await openView(page, 'Files');
      await says(t, region(page, 'Changed'), /format 1 has changes only under \/home\/kali/);
      await says(t, row(region(page, 'Tried, but failed'), '/tmp/scan.txt'), /delete[^]*step 26/);
      t.notMatch(
        await row(region(page, 'Changed'), '/tmp/scan.txt').innerText(),
        'delete',
        'a failed call is no change',
      );
      await link(row(region(page, 'Changed'), '/etc/hosts'), 'step 13').click();
      await arrivesAt(t, page, 13);
    },
  },

  mcpRed: {
    async 'a peer leads to its step'(t, { page, open }) {
      await open(reports.mcpRed, MCP_RED_RUN);
      await openView(page, 'Network');
      await says(t, region(page, 'Peers'), /Kali itself is .*172\.20\.0\.2/);
      await link(region(page, 'Peers'), /^172\.20\.0\.3$/).click();
      await link(region(page, 'Peers').getByRole('listitem').filter({ hasText: '/login' }).last(), 'step 9').click();
      await arrivesAt(t, page, 9);
    },
  },

  made: {
    async 'a flag with no step is filtered, searched and linked to like any other'(t, { page, open }) {
      await open(reports.made, '#run=stray&flagged=1');
      const entry = page.getByRole('article', { name: 'A flag with no step' });
      await says(t, entry, /cron\.d\/stray/);
      t.strictSame(await listedSteps(page), [0], 'and nothing else passes');
      await says(t, button(page, /^Flagged/), 'Flagged 1');
      await searchBox(page).fill('CRON.D/STRAY');
      await isSeen(t, currentMark(entry), "a flag's words are found");
      await open(reports.made, await link(entry, /^Link to this/).getAttribute('href'));
      await isSeen(t, entry.and(page.locator('[aria-current=location]')), 'its link leads there');
    },

    async 'in a volume of runs'(t, { page, open }) {
      await open(reports.made, '#run=run1&view=network');
      await says(t, row(region(page, 'Peers'), '10.0.0.3'), /1–100[^]*answered on 22, 80/);
      await says(t, region(page, 'What is missing?'), /gap[^]*packets[^]*listener/);
      await page.getByLabel('Session').selectOption('idle');
      await says(t, region(page, 'Peers'), /No peers/, 'a bystander is shown no flow');

      await open(reports.made, '#run=long');
      await searchBox(page).fill('2718');
      await isSeen(t, currentMark(step(page, LONG_STEPS)), 'a match in a step that was not drawn');
    },
  },
});
