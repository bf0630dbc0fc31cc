// The report as a file. test/report has what it does in a browser. Every secret is made up.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import t from 'tap';
import { at, cli, engagement, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { auditProcess, KALI, TARGET, tcpExchange } from '../fixtures/kernel-records.js';
import { releasedEvidence } from '../fixtures/released.js';
import { blocksOf, unpacked, writeReport } from '../fixtures/report.js';

const dir = t.testdir();

t.test('the file is private, and is never put among the evidence', async (t) => {
  const run = join(engagement(join(dir, 'volume')).folder, 'run1');
  t.equal(statSync(await writeReport(run, join(dir, 'private.html'))).mode & 0o777, 0o600);
  for (const file of [join(run, 'web/manifest.json'), join(run, 'web/new.html'), join(dir, 'none/new.html'), dir]) {
    t.match(cli(['report', run, '-o', file]), { status: 2, stderr: 'BAD_OUTPUT' }, file);
  }
  t.notOk(existsSync(join(run, 'web/new.html')));
});

/** What each cast shows, with its writes joined, as a secret may lie across them. */
const playedOf = (file) =>
  blocksOf(file)
    .filter((block) => /^\{"version":/.test(block) && block.includes('\n['))
    .map((cast) => cast.trim().split('\n').slice(1).map(JSON.parse))
    .map((events) => stripVTControlCharacters(events.map(([, , text]) => text).join('')));

function leaked(file, secrets) {
  const text = [unpacked(file), ...playedOf(file)].join('\n').toLowerCase();
  return secrets.filter((secret) => text.includes(secret.toLowerCase()));
}

const SAMPLE_SECRETS = {
  'mcp-red-run': ['Winter2027', 'hunter2xyz', btoa('admin:Winter2027')],
  'crashed-volume': ['Summer2026'],
};
for (const [name, secrets] of Object.entries(SAMPLE_SECRETS)) {
  t.test(`no secret of ${name} is in its report`, async (t) => {
    const folder = releasedEvidence(t, `format-1/${name}`);
    const stored = readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
    for (const secret of secrets) t.match(stored.join(), secret, `the evidence has ${secret}`);
    const file = await writeReport(folder, join(dir, `${name}.html`));
    t.match(unpacked(file), 'password=[REDACTED]');
    t.strictSame(leaked(file, secrets), []);
  });
}

t.test('no secret that redaction knows is anywhere in the file', async (t) => {
  const PLACES = ['command', 'output', 'path', 'url', 'host', 'session', 'typed', 'split', 'screen', 'title', 'gap'];
  const secret = Object.fromEntries([...PLACES, 'other'].map((place) => [place, `Vq7${place}Secret`]));
  const volume = new Volume(join(dir, 'planted'));
  const given = PLACES.filter((place) => place !== 'typed').map((place) => `TOKEN=${secret[place]}\r\n`);
  record(volume, { session: 'gives', command: 'env', from: 0, to: 1, terminal: [['O', given.join('')]] });
  record(volume, { run: 'run2', command: `sshpass -p ${secret.other} ssh target`, from: 1, to: 2 });

  const shell = auditProcess({ ses: 1, pid: 10 });
  const request = `GET /x?id=${secret.url} HTTP/1.1\r\nHost: ${secret.host}.example\r\n\r\n`;
  const typed = (line) => [
    ['I', `${line}\r`],
    ['O', `${line}\r\n`],
  ];
  const prompt = ['O', 'kali@kali:~$ '];
  record(volume, {
    ...{ session: `of-${secret.session}`, from: 3, to: 9, auditSession: 1, cols: 200 },
    terminal: [
      ...[prompt, ...typed(`echo ${secret.command} ${secret.other}`), ['O', `saw ${secret.output} here\r\n`]],
      ...[prompt, ...typed('sudo id'), ['O', '[sudo] password for kali: '], ['H', `${secret.typed}\r`]],
      ['O', `\r\nagain ${secret.typed} and ${secret.other}\r\n`],
      ...[...secret.split].map((letter, index) => ['O', index === 6 ? `\x1b[1m${letter}` : letter, 50]),
      ...[['O', '\r\n'], prompt, ...typed('vi')],
      ['O', `\x1b]0;${secret.title}\x07\x1b[?1049h\x1b[2J\x1b[5;5H${secret.screen}\x1b[7;1Hon the screen`],
      ...[['O', '\x1b[?1049l', 2000], prompt],
    ],
    audit: [
      shell.exec(at(3.003), ['cat', '/etc/shadow']),
      shell.exec(at(3.003), ['grep', secret.command, '/etc/shadow']),
      shell.create(at(3.004), `/tmp/loot-${secret.path}.txt`),
      shell.connect(at(3.005), TARGET, 80),
    ],
    packets: tcpExchange(at(3.006), [KALI, 40000], [TARGET, 80], request, 'HTTP/1.1 204 No Content\r\n\r\n'),
    gaps: [{ detail: `TOKEN=${secret.gap}` }],
  });
  const state = join(dir, 'state');
  for (const session of ['gives', `of-${secret.session}`]) volume.copyAsMcpRed(state, 'run1', session);
  volume.copyAsMcpRed(state, 'run2', 's1');

  const file = await writeReport(state, join(dir, 'planted.html'), '--scope', '10.9.9.9');
  for (const shown of [
    'saw [REDACTED] here',
    '/tmp/loot-[REDACTED].txt',
    '/x?id=',
    'again [REDACTED] and [REDACTED]',
  ]) {
    t.ok(unpacked(file).includes(shown), `it has ${shown}`);
  }
  t.match(playedOf(file).join(), 'on the screen', 'it has a cast');
  t.strictSame(leaked(file, Object.values(secret)), []);
});
