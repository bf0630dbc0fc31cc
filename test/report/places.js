// Links, reloading and Back.
import { arrivesAt, button, comesTo, goBack, hashOf, isSeen, link, listedSteps } from './page.js';
import { MCP_RED_RUN, openView, region, says, searchBox, searchCount, step } from './page.js';

export const places = (reports) => ({
  crashed: {
    async 'a link survives a reload and a regenerated report, and Back works'(t, { page, open }) {
      await open(reports.crashed);
      await link(page, 'Link to step 16').click();
      await arrivesAt(t, page, 16);
      const toStep = await hashOf(page);
      await page.reload();
      await arrivesAt(t, page, 16);

      await button(page, /^Failed/).click();
      await searchBox(page).fill('permission');
      await says(t, searchCount(page), '1 of 1');
      await page.reload();
      await says(t, searchCount(page), '1 of 1');
      t.strictSame(await listedSteps(page), [9, 11, 27]);
      await openView(page, 'Files');
      await region(page, 'Changed').waitFor();

      await goBack(page);
      await says(t, searchCount(page), '1 of 1', 'Back leaves the view');
      await goBack(page);
      await comesTo(t, () => searchBox(page).inputValue(), '', 'then the search');
      await goBack(page);
      await arrivesAt(t, page, 16);

      const toFlag = await link(step(page, 10), /medium flag/).getAttribute('href');
      // It was written from another folder, with other options.
      await open(reports.altered, toStep);
      await arrivesAt(t, page, 16);
      await open(reports.altered, toFlag);
      await arrivesAt(t, page, 10);
    },

    async 'a linked step stays below a toolbar whose height becomes known last'(t, { page, open }) {
      await open(reports.crashed);
      await link(page, 'Link to step 16').click();
      await arrivesAt(t, page, 16);
      // The page as a whole keeps its size, so only the toolbar's change can move the step.
      await page.evaluate(() => {
        const { style, offsetHeight } = document.querySelector('.toolbar');
        Object.assign(style, { height: `${offsetHeight + 200}px`, marginBottom: '-200px' });
      });
      await arrivesAt(t, page, 16);
      await page.reload();
      await arrivesAt(t, page, 16);
    },
  },

  mcpRed: {
    async 'a link to nothing says so'(t, { page, open }) {
      await open(reports.mcpRed, `${MCP_RED_RUN}&step=none`);
      await isSeen(t, page.getByText('step that is not in this report: none'));
      for (const [place, text] of [
        [`${MCP_RED_RUN}&flag=none`, /flag that is not in this report/],
        [`${MCP_RED_RUN}&view=files&file=/none`, /no path \/none/],
        [`${MCP_RED_RUN}&view=network&peer=10.9.9.9`, /no peer 10\.9\.9\.9/],
        [`${MCP_RED_RUN}&view=none`, /no view .none/],
        [`${MCP_RED_RUN}&session=none`, /no session .none/],
        [`${MCP_RED_RUN}&from=none`, /cannot be read/],
        [`${MCP_RED_RUN}&play=none`, /no such step/],
        ['#run=none', /not in this report: none/],
      ]) {
        await page.evaluate((hash) => (location.hash = hash), place);
        await page.getByText(text).first().waitFor();
        t.equal(await page.getByText(text).count(), 1, `${place}, once`);
      }
    },
  },
});
