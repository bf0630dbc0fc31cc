// The top of the page, and the story.
import { LONG_STEPS } from './reports.js';
import { arrivesAt, button, comesTo, link, listedSteps, region, says, step } from './page.js';

const [TRUST, MISSING, ATTENTION] = ['Can this be trusted?', 'What is missing?', 'What needs attention?'];

export const reading = (reports) => ({
  crashed: {
    async 'a flag leads to its step, whose output can be read'(t, { page, open }) {
      await open(reports.crashed);
      await link(region(page, ATTENTION), /high.*outside the scope.*:22,443/).click();
      await arrivesAt(t, page, 5);
      const scan = step(page, 5);
      await says(
        t,
        scan,
        /nmap -sV[^]*exit 0[^]*outside the scope[^]*PORT +STATE SERVICE VERSION\n22\/tcp open +ssh +OpenSSH/,
      );
      t.notMatch(await scan.innerText(), 'DNSVersionBindReqTCP', 'the middle is folded');
      await button(scan, /^Show .*line/).click();
      await says(t, scan, /DNSVersionBindReqTCP[^]*Nmap done/);
      await button(scan, 'Fold the output').click();
      await button(scan, /^Show .*line/).waitFor();
      await says(t, step(page, 9), /exit 1[^]*Read the password hashes[^]*Permission denied/);
      await says(t, step(page, 13), /Printed nothing[^]*write \/etc\/hosts/);
      await says(t, step(page, 18), /on 172\.30\.1\.20[^]*step 16[^]*uid=1001\(labadmin\)/);
    },

    async 'one crash is one sentence, and one shell'(t, { page, open }) {
      await open(reports.crashed);
      await says(t, region(page, TRUST), /Only if you trust its key\./);
      const crash = 'The recorder crashed at 06:42:54 and was away for 3.0 s. That touched 1 session, longshell.';
      const causes = await region(page, MISSING).getByRole('listitem').allInnerTexts();
      t.match(causes, { length: 1, 0: crash }, 'in UTC, whatever the zone of the browser');
      t.match(causes[0], 'The other 18 are whole.');
      t.match(reports.verified, crash, 'verify says the same');

      await link(region(page, MISSING), '#24').click();
      await arrivesAt(t, page, 24);
      await says(t, step(page, 24), /Cut by a gap[^]*shell went on[^]*tick 1[^]*tick 6/);
      await page.getByLabel('Session').selectOption('longshell');
      await comesTo(t, () => listedSteps(page), [24, 25], 'the shell has its steps from before and after');
      t.notMatch(await page.getByLabel('Session').innerText(), 'attempt');
    },
  },

  altered: {
    async 'an altered step says so where it is read'(t, { page, open }) {
      await open(reports.altered);
      await says(t, region(page, TRUST), /No\b[^]*exec-1798872146066-000042cb/);
      await link(region(page, TRUST), '#4').click();
      await arrivesAt(t, page, 4);
      await says(t, step(page, 4), /Altered\.[^]*22\/tcp shut/);
      t.equal(await page.getByRole('article').filter({ hasText: 'Altered.' }).count(), 1, 'and no other does');
      t.notMatch(await step(page, 4).innerText(), /\b(complete|whole)\b/);
    },
  },

  mcpRed: {
    async 'a state folder opens with its runs'(t, { page, open }) {
      await open(reports.mcpRed);
      await says(t, page.getByRole('row', { name: /^e0+1/ }), /incomplete[^]*45[^]*Read the password hashes/i);
      await link(page, /^e0+1$/).click();
      await says(t, region(page, TRUST), /Yes/);
      await says(t, region(page, MISSING), /06:50:02[^]*1\.1 s[^]*The other 17 are whole/);
      await says(t, step(page, 6), /Cut by a gap[^]*22\/tcp open +ssh +OpenSSH 9\.2p1/);
      await says(t, step(page, 8), /curl -s -u admin:\[REDACTED\]/);
      await link(region(page, ATTENTION), /Read the password hashes/).click();
      await arrivesAt(t, page, 13);
      await link(page, 'All runs').click();
      await page.getByRole('table').waitFor();
    },
  },

  made: {
    async 'a long run can be read to its end, and a cap says what it cut'(t, { page, open }) {
      await open(reports.made, '#run=long');
      await says(t, step(page, 1), /said 1\./);
      const last = step(page, LONG_STEPS);
      const scrollDown = async () => (await page.keyboard.press('End'), last.count());
      await comesTo(t, scrollDown, 1, 'the last step is drawn once the reader is there');
      await button(last, /^Show .*line/).click();
      await says(t, last, /\n100\n101\n/);
      await button(last, /^Play/).click();
      await says(t, page.getByRole('dialog'), /holds the first [34]\.\d MB[^]*aptl-capture replay \S+long\/s1/);
    },
  },
});
