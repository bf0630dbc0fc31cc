import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parseSettings } from '../sidecar/options/settings.js';

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const read = (name) => readFileSync(path(name), 'utf8');
const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(path('docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

const OVERCLAIMS =
  /tamper[- ]?(proof|resistant)|(bullet|fool|hack)[- ]?proof|un(bypass|forge|hack|break|detect)able|(cannot|can't|impossible to) (be )?(bypass|forge|tamper|evade)|guarantee|immutable|100% (secure|safe)|(fully|completely|perfectly) (secure|safe)|military[- ]grade|zero[- ](overhead|loss)/gi;

t.test('no page claims more than a test can show', async (t) => {
  t.equal('It is tamper-proof, and cannot be bypassed'.match(OVERCLAIMS).length, 2);
  for (const page of pages) t.equal(read(page).replace(/\s+/g, ' ').match(OVERCLAIMS), null, page);
});

t.test('every link between pages leads somewhere', async (t) => {
  const anchorsOf = (page) =>
    read(page)
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(path(target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  t.strictSame(broken, []);
});

t.test('each protection in the threat model names a test that exists', async (t) => {
  const rows = [...read('docs/threat-model.md').matchAll(/\| `(\S+\.js)` \| (.*) \|$/gm)];
  t.ok(rows.length > 10);
  for (const [, file, title] of rows) t.ok(read(`test/${file}`).includes(title), title);
});

t.test('every setting is documented', async (t) => {
  const names = Object.keys(parseSettings({})).map((key) => key.replace(/[A-Z]/g, '_$&').toUpperCase());
  t.strictSame(
    names.filter((name) => !read('docs/settings.md').includes(`| \`${name}\` |`)),
    [],
  );
});
