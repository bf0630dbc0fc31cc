import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execaSync } from 'execa';
import { chromium } from 'playwright-core';
import t from 'tap';
import { at, cli, engagement, range, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { auditProcess } from '../fixtures/kernel-records.js';
import { needs } from '../fixtures/prerequisites.js';

const dir = t.testdir();
const run = join(engagement(join(dir, 'volume')).folder, 'run1');

function report(path, name) {
  const file = join(dir, `${name}.html`);
  const { status, stderr } = cli(['report', path, '-o', file]);
  if (status !== 0) throw new Error(stderr);
  return file;
}

t.test('the file is private, and is never put among the evidence', async (t) => {
  t.equal(statSync(report(run, 'private')).mode & 0o777, 0o600);
  for (const file of [join(run, 'web/manifest.json'), join(run, 'web/new.html'), join(dir, 'none/new.html'), dir]) {
    t.match(cli(['report', run, '-o', file]), { status: 2, stderr: 'BAD_OUTPUT' }, file);
  }
  t.notOk(existsSync(join(run, 'web/new.html')));
});

t.test('in Chromium', needs('chromium'), async (t) => {
  const browser = await chromium.launch({
    executablePath: execaSync('which', ['chromium']).stdout,
    env: { PATH: process.env.PATH },
  });
  t.teardown(() => browser.close());

  /** Each test ends by checking that the page asked for nothing, logged no error and broke no policy. */
  function inPage(name, makeFile, check) {
    return t.test(name, async (t) => {
      const url = pathToFileURL(makeFile(t)).href;
      const page = await (await browser.newContext({ offline: true })).newPage();
      const trouble = [];
      page.setDefaultTimeout(20_000);
      page.on('request', (request) => request.url().startsWith(url) || trouble.push(request.url()));
      page.on('console', (message) => message.type() === 'error' && trouble.push(message.text()));
      page.on('pageerror', (error) => trouble.push(error.message));
      page.on('dialog', (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
      await page.goto(url);
      await check(t, page, trouble);
      t.strictSame(trouble, []);
    });
  }

  await inPage(
    'a run',
    () => report(run, 'run'),
    async (t, page) => {
      t.match(await page.locator('section').first().innerText(), /^Incomplete[^]*listener\s+7 packets lost/);
      t.strictSame(await page.locator('.lane > text').allTextContents(), [
        'sessions',
        'system calls',
        'process exits',
        'packets',
      ]);
      t.equal(await page.locator('.lane.packets .gap').count(), 1);
      t.match(await page.locator('#hosts').innerText(), /10\.0\.0\.3\s+1-100\s+tcp\s+22, 80\s+100\s+\S+ kB\s+scan$/m);
      t.notMatch(await page.locator('#hosts').innerText(), 'idle');
      t.match(
        await page.locator('#panel').innerText(),
        /^idle[^]*Nothing was recorded/,
        'the bystander is shown no flow',
      );

      await page.locator('#hosts a', { hasText: 'web' }).first().click();
      const screen = page.locator('.ap-term');
      await screen.getByText('last').waitFor();
      t.match(await page.locator('.tree .d1').allInnerTexts(), [
        /curl -u 'admin:\[REDACTED\]'|curl -u admin:\[REDACTED\]/,
        /python3 job.py/,
      ]);
      await page.locator('.tree button', { hasText: 'curl' }).click();
      await screen.getByText('last').waitFor({ state: 'detached' });
      t.match(await screen.innerText(), /^\s*before\s*$/, 'a click on a command seeks the player');
      await page.locator('.tree button', { hasText: 'job.py' }).click();
      await screen.getByText('after').waitFor();

      await page.locator('#filter').fill('NMAP');
      t.match(await page.locator('#sessions a:visible').allTextContents(), [/scan/]);
      t.equal(await page.locator('#sessions a:visible').count(), 1);
    },
  );

  const HOSTILE = `</template></script><!--"'><img src=http://localhost:9/ onerror=alert(1)><script>alert(2)</script>`;
  function hostile(t) {
    const volume = new Volume(t.testdir());
    const process = auditProcess({ ses: 1, pid: 10, cwd: `/${HOSTILE}` });
    record(volume, {
      ...{ from: 0, to: 1, auditSession: 1, command: `${HOSTILE} --password hunter2`, term: HOSTILE, cols: 200 },
      terminal: [['O', `${HOSTILE}\r\n\x1b]8;;javascript:alert(3)\x07link\x1b]8;;\x07 PASSWORD=hunter2\r\nend`]],
      audit: [process.exec(at(0), [HOSTILE, '\x1b[2J\u202e']), process.create(at(0), `/tmp/${HOSTILE}`)],
      gaps: [{ reason: HOSTILE }],
    });
    appendFileSync(join(volume.folder, 'run1/s1/<img src=x onerror=alert(4)>'), 'added');
    return report(volume.folder, 'hostile');
  }
  await inPage('markup stays text', hostile, async (t, page, trouble) => {
    await page.locator('.ap-term').getByText('end').waitFor();
    for (const part of ['#gaps', '#sessions', '.invoked', '.ap-term', '.tree .command', '.tree .file']) {
      t.match(await page.locator(part).innerText(), '<img src=http:', part);
    }
    t.match(await page.locator('#integrity').innerText(), /^Altered[^]*<img src=x onerror/);
    t.match(await page.locator('.tree .command').innerText(), '\\x1b[2J\\u202e');
    t.equal(await page.locator('img, a:not([href^="#"])').count(), 0);
    t.notMatch(await page.locator('body').innerText(), 'hunter2');
    t.notMatch(readFileSync(join(dir, 'hostile.html'), 'utf8'), 'hunter2');

    t.strictSame(trouble, []);
    await t.rejects(
      page.addScriptTag({ content: 'alert(5)' }),
      /Content Security Policy/,
      'an added script would not run',
    );
    trouble.splice(0, Infinity, ...trouble.filter((message) => !message.includes('Content Security Policy')));
  });

  function large(t) {
    const volume = new Volume(t.testdir());
    const audit = range(1, 2100).map((pid) =>
      auditProcess({ ses: 1, pid, ppid: pid - 1 }).exec(at(pid / 1000), ['true']),
    );
    record(volume, {
      from: 0,
      to: 3,
      auditSession: 1,
      audit,
      terminal: Array(90).fill(['O', `${'.'.repeat(70)}\r\n`.repeat(700)]),
    });
    return report(volume.folder, 'large');
  }
  await inPage('each cap is stated', large, async (t, page) => {
    t.match(await page.locator('.cap').allInnerTexts(), [
      /Playback stops after [34]\.\d MB/,
      /first 2000 of 2100 rows/,
    ]);
    t.equal(await page.locator('.tree li').count(), 2000);
  });
});
