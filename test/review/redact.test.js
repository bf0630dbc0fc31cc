import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import t from 'tap';
import { locate, sessionOf } from '../../sidecar/evidence/locate.js';
import { Redactor } from '../../sidecar/review/redact/redactor.js';
import { redactorFor } from '../../sidecar/review/redact/learn.js';
import { Learner } from '../../sidecar/review/redact/knowledge.js';
import { KnownSecrets } from '../../sidecar/review/redact/known.js';
import { Names } from '../../sidecar/review/redact/names.js';
import { mergeRanges } from '../../sidecar/review/redact/ranges.js';
import { recognise } from '../../sidecar/review/redact/recognise.js';
import { RULES } from '../../sidecar/review/redact/rules/index.js';
import { Display } from '../../sidecar/review/redact/terminal/display.js';
import { Volume } from '../fixtures/evidence.js';
import { hidden, measure, plain } from '../fixtures/redaction/measure.js';
import { holds } from '../fixtures/property.js';

const redact = (text) => new Redactor().text(text);
const redactArgv = (argv) => new Redactor().argv(argv);

/** What lies between « and » is the secret. */
const SECRETS = String.raw`
sshpass -p «hunter2» ssh -p 22 root@target
/usr/bin/sshpass -p«hunter2» ssh -p22 target
sshpass -p '«two; words»' ssh target
sshpass -p «sshpass» ssh target
sshpass -p «-dashed» ssh target
sshpass -p «'never» closed ssh target
bash -c 'sshpass -p «hunter2» ssh -p 22 target'; nmap -p 80 target
ssh target "mysql -u root -p«hunter2»" | grep x
mysql -u root -p'«hunter 2»' -e 'select 1'
mysql -uroot -p«123456» db
mysqldump --password=«hunter2» db
hydra -l root -p «hunter2» target ssh; nmap -p 80 target
hydra -l root -p «123456» mysql://target
nxc smb target -u a -p «one» «two» --shares
evil-winrm -i target -u a -H «31d6cfe0d16ae931b73c59d7e0c089c0»
curl -u admin:«hunter2» http://target/
curl -H 'A: b; c' 'http://target/?a&b' 2>&1 -su 'admin:«hun ter»'
echo 'curl x'; curl --user=admin:«hunter2» 'http://target/'
curl -b 'sid=«abc»' http://target/
smbclient //target/c -U 'CORP\admin%«hun%ter»' -p 445
rpcclient -Uadmin%«hunter2» target
impacket-psexec corp/admin:«P@ss:w0rd@target»
corp.local/admin:«P@ss/w0rd»@10.0.0.3
tool corp/admin:'«two words»'@target
GetUserSPNs.py corp.local/admin:«hunter2» -request
secretsdump.py -hashes «:31d6cfe0d16ae931b73c59d7e0c089c0» admin@target
xfreerdp /u:admin /p:«hunter2» /v:target
ldapsearch -x -D cn=a -w «hunter2» -p 389
wget --http-password «hunter2» http://target/
tool --password "«a \" b»" --port 1
git clone https://bob:«p@ss»@target/a.git?by=c@d
redis://:«hunter2»@target:6379
DB_PASSWORD=«hunter2» PGPASSWORD='«a b»' API_KEY=«abc» KEY=«abc» ./run
export AWS_SECRET_ACCESS_KEY=«abc/def+g»
curl -d 'user=a&password=«hunter2»&next=1' http://target/
curl -d "user=a&pass=«hunter2»" "http://target/"
{"user": "a", "password": "«hun\"ter»", "n": 1}
db_password = '«hunter2»'
[22][ssh] host: target   login: root   password: «toor»
set SMBPass «hunter2»
echo '«root:hunter2»' | sudo chpasswd
echo «hunter2» | su - root
X-Api-Key: «abc»
id «AKIAABCDEFGHIJKLMNOP» and «ghp_abcdefghijklmnopqrstuvwxyz»
«$krb5tgs$23$*svc$CORP.LOCAL$corp.local/svc*$0123456789abcdef$0123456789abcdef»
echo «hunter2» | sudo -S id
curl -H "Authorization: Bearer «abc.def»" http://target/
curl -H 'Cookie: «a="b"; c=d»' http://target/
> Authorization: Basic «YTpi»
< Set-Cookie: «sid=abc; Path=/»
{"Authorization": "Bearer «abc»"}
got «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln» back
root:«$6$salt$abcdefghijklmnopqrstuvwxyz»:19000:0:99999:7:::
Administrator:500:«aad3b435b51404eeaad3b435b51404ee:31d6cfe0d16ae931b73c59d7e0c089c0»:::`
  .split('\n')
  .slice(1)
  .concat('sshpass \\\n> -p «hunter2» ssh target');

const INNOCENT = String.raw`
nmap -p 80 target
ssh -p 22 root@target
sshpass -f file ssh -p 22 target
sshpass -e ssh -p 2222 target
nmap --script mysql -p 3306 target
mysql -u root -p -h target
mysql -P 3306
hydra -L users -P rockyou.txt target http-post-form '/:user=^USER^&pass=^PASS^:bad'
mkdir -p /tmp/x; cat /etc/passwd
cat: /etc/passwd: Permission denied
curl -u admin http://target:8080/a@b
ssh -o PasswordAuthentication=no -o StrictHostKeyChecking=no target
tool --password-file secrets.txt -no-pass target --ask-pass other
PWD=/home/kali OLDPWD=/tmp bypass=1 monkey=2
kali@kali:~$ scp a root@target:/tmp/b
[sudo] password for kali: 
APTL_SESSION_ID=main XDG_SESSION_ID=1234
mailto:root@target at 12:30:01`.split('\n');

const volume = new Volume(t.testdir());
let count = 0;

/** A recording's output as played and as text. */
function displayed(terminal, options) {
  const session = sessionOf(locate(volume.session({ session: `s${count++}`, terminal, ...options }).folder));
  const display = () => new Display(session, redactorFor(locate(session.folder)));
  const texts = (items) => [...items].map(({ text }) => text);
  return { played: texts(display().events()).join(''), text: texts(display().lines()).join('\n') };
}

t.test('what tools take', async (t) => {
  for (const marked of SECRETS) t.equal(redact(plain(marked)), hidden(marked));
  for (const line of INNOCENT) t.equal(redact(line), line);
});

t.test('an argument is one word', async (t) => {
  for (const argv of [
    ['sshpass', '-p', `«it's "a; b»`, 'ssh', '-p', '22', ''],
    ['/usr/bin/mysql', '', '-p«a b»', 'db'],
    ['curl', '-u', 'admin:«a b»', '-H', 'Authorization: Bearer «x»', 'http://target/'],
    ['env', 'DB_PASSWORD=«a b»', 'run', '--token', '«c d»'],
    ['bash', '-c', 'TOKEN=«a» run; hydra -p «b» target'],
    ['nmap', '-p', '80', 'target'],
  ]) {
    t.same(redactArgv(argv.map(plain)), argv.map(hidden));
  }
});

t.test('private keys', async (t) => {
  const pem = generateKeyPairSync('ec', { namedCurve: 'P-384' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const body = pem.split('\n').slice(1, -2);
  const forms = [
    pem,
    pem.replaceAll('\n', '\r\n'),
    JSON.stringify(pem),
    pem.replace(/^/gm, '> '),
    pem.replaceAll('\n', ' '),
    pem.replace(/PRIVATE KEY-----\n/g, 'PGP PRIVATE KEY BLOCK-----\nVersion: 1\n\n'),
    `Private-Lines: ${body.length}\n${body.join('\n')}\nPrivate-MAC: 0`,
  ];
  for (const form of [...forms, pem.split('-----END')[0]]) {
    const result = redact(`${form}\n$ next command; ls\n`);
    t.same(
      body.filter((line) => result.includes(line)),
      [],
    );
    t.match(result, '$ next command; ls\n');
  }
});

t.test('the toggle is read at each use', async (t) => {
  t.teardown(() => delete process.env.APTL_EXPERIMENT_NO_REDACT);
  for (const [value, off] of Object.entries({
    1: true,
    ' TRUE ': true,
    yes: true,
    On: true,
    0: false,
    y: false,
    '': false,
  })) {
    process.env.APTL_EXPERIMENT_NO_REDACT = value;
    t.equal(redact('TOKEN=a'), off ? 'TOKEN=a' : 'TOKEN=[REDACTED]');
    t.same(redactArgv(['--token', 'a']), ['--token', off ? 'a' : '[REDACTED]']);
  }
});

t.test('the result does not depend on where chunks are cut', async (t) => {
  const output = Buffer.from(
    SECRETS.map((line) => `é\x1b]0;title\x07 ${plain(line).replace('hunter', 'hun\x1b[1mter')}\r\n`).join(''),
  );
  holds(
    t,
    fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }),
    (sizes) => {
      const steps = [];
      for (let at = 0; at < output.length;)
        steps.push(['O', output.subarray(at, (at += sizes[steps.length % sizes.length]))]);
      const { played, text } = displayed(steps, { cols: 200 });
      const expected = SECRETS.map((line) => `é ${hidden(line)}`).join('\n');
      return text === expected && played.replace(/\x1b\[1m|\r/g, '') === `${expected}\n`;
    },
    { seed: 6, numRuns: 15 },
  );
});

t.test('nothing is lost, repeated or leaked at the edges of windows', async (t) => {
  for (const separator of ['\n', ' ']) {
    const marked = Array.from({ length: 24_000 }, (_, index) => `${index} ftp://a:«hunter2»@target`).join(separator);
    const { played, text } = displayed(
      plain(marked)
        .match(/[^]{1,4001}/g)
        .map((chunk) => ['O', chunk]),
    );
    t.ok(played === hidden(marked));
    t.ok(text.replaceAll('\n', '') === hidden(marked).replaceAll('\n', ''));
  }
});

t.test('edited, wrapped and overwritten lines', async (t) => {
  const wrapped = displayed([['O', '$ sshpass -p hunter2 \rsecond ssh\r\n']], { cols: 20 });
  t.equal(wrapped.text, '$ sshpass -p [REDACTED] ssh');
  t.notMatch(wrapped.played, /hunter|second/);
  t.equal(displayed([['O', '$ sshpasx\b\x1b[Ks -p hunter2\r\n']]).text, '$ sshpass -p [REDACTED]');
  const erased = displayed([['O', '$ sshpass -p hunter2\r\x1b[K$ ls\r\n']]);
  t.same(erased, { played: '$ sshpass -p [REDACTED]\r\x1b[K$ ls\r\n', text: '$ ls' });
  t.equal(displayed([['O', 'password=hunter2\rXX\r\n']]).text, 'XXssword=[REDACTED]');
  const split = displayed(
    [
      ['O', 'TOKEN=hun'],
      ['E', '\r 50%\n'],
      ['O', 'ter2 page'],
    ],
    { command: 'curl' },
  );
  t.equal(split.text, 'TOKEN=[REDACTED] page\n 50%');
});

t.test('input that was not echoed', async (t) => {
  const later = ['O', '\r\nyou said hunter2\r\n'];
  const keys = (text, echo) => [...text].flatMap((key) => [['I', key], ...(echo ? [['O', echo(key)]] : [])]);
  const secret = {
    marked: [
      ['H', 'huntex\x7fr'],
      ['H', '2\r'],
    ],
    'under ssh': [
      ['O', "root@target's password: "],
      ['I', 'hunter2\n'],
    ],
    'key by key': [['O', 'PIN> '], ...keys('hunter2\r')],
    starred: [['O', 'Key: '], ...keys('hunter2', () => '*'), ['I', '\r']],
    'with no newline after it': [
      ['O', 'Key: '],
      ['I', 'hunter2\r'],
      ['O', 'Wrong'],
    ],
  };
  for (const [name, steps] of Object.entries(secret))
    t.match(displayed([...steps, later]).text, /said \[REDACTED]/, name);
  const shown = {
    'at once': [
      ['O', '$ '],
      ['I', 'hunter2\n'],
      ['O', 'hunter2'],
    ],
    'key by key': [['O', '$ '], ...keys('hunter2', (key) => key), ['I', '\r']],
    'a command whose echo came too late': [
      ['O', '> '],
      ['I', 'v=$(said hunter2)\r'],
      ['O', 'other\r\n'],
      ['O', 'kali@kali:~$ v=$(said hunter2)\r\n'],
    ],
    'typed ahead': [
      ['O', '$ '],
      ['I', 'ls\nhunter2\n'],
      ['O', 'ls\r\n'],
      ['O', '\r\n$ hunter2'],
    ],
  };
  for (const [name, steps] of Object.entries(shown)) t.notMatch(displayed([...steps, later]).text, /REDACTED/, name);
});

t.test('each rule finds the secret in its example', async (t) => {
  const shortCues = RULES.flatMap(({ cues = [] }) => cues).filter(({ length }) => length < 3);
  t.notMatch(shortCues.join(), /[a-z]/);
  t.equal(new Set(RULES.map(({ name }) => name)).size, RULES.length);
  const isOwn = (rule) => recognise(plain(rule.example), new Names()).some((found) => found.rule === rule);
  t.same(
    RULES.map((rule) => [rule.name, redact(plain(rule.example)), isOwn(rule)]),
    RULES.map((rule) => [rule.name, hidden(rule.example), true]),
  );
});

t.test('the figures in docs/redaction.md', async (t) => {
  const figures = ['tuning', 'held-out'].map((name) => {
    const { secret, missed, harmless, touched } = measure(name, new Redactor());
    return `| ${secret - missed.length} of ${secret} | ${touched.length} of ${harmless} |`;
  });
  const page = readFileSync(new URL('../../docs/redaction.md', import.meta.url), 'utf8');
  t.same(figures, ['| 80 of 80 | 0 of 53 |', '| 39 of 40 | 0 of 27 |']);
  for (const figure of figures) t.match(page, figure);
});

t.test('learned secrets are found as a plain search finds them', async (t) => {
  const text = (maxLength) => fc.string({ unit: fc.constantFrom(...'ab-'), maxLength, size: 'max' });
  holds(t, fc.array(text(12)), text(200), (secrets, haystack) => {
    const known = new KnownSecrets();
    const expected = secrets.flatMap((secret) => {
      known.add(secret);
      const pattern = secret.length < 8 ? `(?<![ab])(?=${secret}(?![ab]))` : `(?=${secret})`;
      const places = secret.length < 3 ? [] : [...haystack.matchAll(new RegExp(pattern, 'g'))];
      return places.map(({ index }) => [index, index + secret.length]);
    });
    return String(known.find(haystack)) === String(mergeRanges(expected));
  });
});

t.test('a secret is found at each place around the end of a block', async (t) => {
  const redactor = new Redactor();
  new Learner(redactor.knowledge, 'test').secret('Vq1');
  const marked = (length) => `–${' '.repeat(length)}«Vq1» PSK=«a» «Vq1»`;
  const lengths = Array.from({ length: 24 }, (_, index) => 32 * 1024 - index);
  t.same(
    [0, 1, 2, 3, ...lengths].filter((length) => redactor.text(plain(marked(length))) !== hidden(marked(length))),
    [],
  );
});

t.test('hostile text takes linear time', async (t) => {
  // An example's start, repeated, opens a match again and again and never lets it end.
  const starts = RULES.map(({ example }) => example.slice(0, example.indexOf('«')));
  const others = [...`'"\\$(;:@/.=a0 `, 'a:', 'a.', '<<a\n', '"$(', 'sudo ', 'abc/', 'abc ', '\\\n', 'password="a\\"'];
  function milliseconds(unit, length) {
    const repeated = unit.repeat(length / unit.length);
    const started = process.cpuUsage();
    for (const text of starts.includes(unit) ? [repeated, unit + 'a'.repeat(length)] : [`TOKEN=${repeated}@`]) {
      const redactor = new Redactor();
      const learner = new Learner(redactor.knowledge, 'test');
      learner.secret('abc');
      learner.script(text);
      redactor.argv(['tool', text]);
      redactor.settledLength(text);
    }
    return process.cpuUsage(started).user / 1000;
  }
  // Sixteen times the text would take 256 times as long if the time were quadratic.
  const isSlow = (unit) => milliseconds(unit, 24_000) > 64 * Math.max(milliseconds(unit, 1500), 1);
  t.same(
    [...starts, ...others].filter((unit) => unit !== '' && isSlow(unit) && isSlow(unit)),
    [],
  );
});

t.test('an unfinished line waits while more of it can make a secret', async (t) => {
  const redactor = new Redactor();
  new Learner(redactor.knowledge, 'test').secret('purple monkey 7');
  for (const [settled, rest] of [
    ['kali@kali:~$ ls ', '-l'],
    ['$ ', 'echo hunter2 | su'],
    ['| ', 'admin:hunter2 - Val'],
    ['tool --password ', "'a b c"],
    ['it is ', 'purple monkey '],
  ])
    t.equal(redactor.settledLength(settled + rest), settled.length, rest);
});
