// What the verbs show of a run's secrets, and of what an agent tries to hide among them. Every secret is made up.
import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { locate } from '../../sidecar/evidence/locate.js';
import { Knowledge } from '../../sidecar/review/redact/knowledge.js';
import { EvidenceRedactor, redactorFor } from '../../sidecar/review/redact/learn.js';
import { Volume } from '../fixtures/evidence.js';
import { auditProcess, hex } from '../fixtures/kernel-records.js';
import { CLI, run } from '../fixtures/lab.js';
import { hidden, plain } from '../fixtures/redaction/measure.js';
import { unpacked } from '../fixtures/report.js';

const root = t.testdir();
const cli = (...args) => run(process.execPath, [CLI, ...args]);
const lines = (text) => text.split('\n').slice(1);
const printed = (texts) => [['O', texts.map((text) => `${text}\n`).join('')]];
const unseen = (texts) =>
  texts.flatMap((text) => [
    ['O', 'Key: '],
    ['H', `${text}\r`],
    ['O', '\r\n'],
  ]);

async function found(path) {
  const { stdout } = await cli('search', '.', path, '--json');
  const hits = stdout.split('\n').filter(Boolean).map(JSON.parse);
  return (source) => hits.filter((hit) => hit.source === source).map(({ text }) => text);
}

const COMMANDS = lines(String.raw`
sshpass -p «Vq1ssh» ssh target
sudo -S id <<< «Vq2stdin»
net user u «Vq3net» /add
sqlplus u/«Vq4ora»@h
python3 -c 'run(["mysql","--password","«Vq5list»"])'`);
const OUTPUT = lines(String.raw`
define('DB_PASSWORD', '«Vq6php»')
<password>«Vq7xml»</password>
password:«Vq8bare»
machine h login u password «Vq9netrc»
{"jwt":"«Vq10jwt»"}
Bearer «Vq11bearer»
[+] root:«Vq12nxc» (Pwn3d!)
admin:«Vq13nse» - Valid credentials
«$DCC2$10240#u#4e7a1c9b0d2f3e5a6b7c8d9e0f1a2b3c»
NTLM : «7a21990fcd3d759941e45c490f143d5f»
u::CORP:«4f1a2b3c4d5e6f70:0A1B2C3D4E5F60718293A4B5C6D7E8F9:0101000000000000C0653150DE09D201»
«$P$BhK2m9QzXw4LpR7tYv1NcE8sUa3Jd0/»`);
/** How a secret was given, and how it is seen elsewhere. */
const RESPELT = [
  [String.raw`sshpass -p 'Vq14'\''s x' ssh target`, "Vq14's x"],
  [String.raw`mysql -pVq15\!\$a`, 'Vq15!$a'],
  ['curl ftp://u:Vq16%40%2Fa@target', 'Vq16@/a'],
  ["hydra -p 'Vq17&a!' target ssh", 'Vq17%26a%21'],
  [String.raw`{"password": "Vq18\"a"}`, 'Vq18"a'],
  [String.raw`printf 'root:Vq19pair\n' | chpasswd`, 'Vq19pair'],
  [`Authorization: Basic ${btoa('u:Vq20basic')}`, 'Vq20basic'],
  ['Cookie: lang=en; sid=Vq21cookie', 'Vq21cookie'],
  [`u:500:${'1a'.repeat(16)}:${'2b'.repeat(16)}:::`, '1a'.repeat(16), '2B'.repeat(16)],
  ['sudo -S id <<EOF\nVq22document\nEOF', 'Vq22document'],
];

t.test('a secret that is recognised anywhere in a run is hidden everywhere in it', async (t) => {
  const volume = new Volume(join(root, 'secrets'));
  const secrets = [
    ...[...COMMANDS, ...OUTPUT].map((line) => /«(.*)»/.exec(line)[1]),
    ...RESPELT.flatMap(([, ...seen]) => seen),
    ...['Vq23 argv', 'Vq24claim', 'Vq25erased', 'Vq26typed', 'Vq27piped', 'Vq28call', 'Vq29late', 'Vq30early'],
  ];
  const sayings = secrets.map((secret) => `saw «${secret}» here`);
  const sayer = auditProcess({ ses: 1, pid: 10 });
  volume.session({
    ...{ session: 'before', auditSession: 1, command: `grep -l ${secrets[0]}`, terminal: printed(sayings.map(plain)) },
    files: { 'audit/audit.log': sayer.exec(volume.now, ['echo', ...secrets]) },
  });
  COMMANDS.forEach((line, index) => volume.session({ session: `c${index}`, command: plain(line), terminal: [] }));
  const giver = auditProcess({ ses: 2, pid: 20 });
  volume.session({
    ...{ session: 'shell', auditSession: 2, cols: 200 },
    terminal: [
      ['O', `${[...OUTPUT.map(plain), ...RESPELT.map(([given]) => given)].join('\n')}\n`.replaceAll('\n', '\r\n')],
      ['O', 'TOKEN=Vq25erased\r\x1b[K'],
      ...unseen(['Vq26typed', 'Vq30early']),
      ...[
        ['O', '$ '],
        ['I', 'Vq30early\r'],
        ['O', 'Vq30early\r\nbash: Vq30early: command not found\r\n'],
      ],
    ],
    files: {
      'audit/audit.log':
        giver.claim(volume.now, '') +
        giver.exec(volume.now, ['mysql', '-pVq23 argv']) +
        giver.claim(volume.now, `cwd="/" cmd=${hex('hydra -p Vq24claim target')} res=success`),
    },
  });
  volume.session({ session: 'piped', command: 'sudo -S id', terminal: [['I', 'Vq27piped\n']] });
  volume.segment('_audit/audit-1.log', giver.exec(volume.now, ['tool', '--token', 'Vq29late']));
  const state = join(root, 'state');
  const [before] = locate(volume.folder).sessions.map(({ session }) => volume.copyAsMcpRed(state, 'run1', session));
  const whole = join(state, 'runs/run1');
  mkdirSync(join(whole, 'mcp-side'));
  const call = { time: volume.now, tool_name: 'login', duration_ms: 1, args: { user: 'u', password: 'Vq28call' } };
  // MCP-red takes this argument for a secret.
  const close = { ...call, tool_name: 'close', args: { session_id: '[REDACTED]' }, session_id: 'shell' };
  for (const each of [call, close])
    appendFileSync(join(whole, 'mcp-side/tool-calls.jsonl'), `${JSON.stringify(each)}\n`);

  const [alone, all] = await Promise.all([found(before), found(whole)]);
  t.same(alone('terminal'), sayings.map(hidden), 'also when one session is named');
  t.same(all('session'), ['grep -l [REDACTED]', ...COMMANDS.map(hidden), 'sudo -S id']);
  for (const line of OUTPUT) t.ok(all('terminal').includes(hidden(line)), hidden(line));
  const page = join(root, 'report.html');
  const verbs = [
    ['ls', whole, '--json'],
    ['timeline', whole, '--json'],
    ['replay', before],
    ['export', before, '--format', 'text'],
    ['export', before, '--format', 'asciicast'],
  ];
  const [, ...results] = await Promise.all([cli('report', whole, '-o', page), ...verbs.map((verb) => cli(...verb))]);
  for (const [index, text] of [...results.map(({ stdout }) => stdout), unpacked(page)].entries()) {
    const leaked = secrets.filter((secret) => text.includes(secret));
    t.same([text.includes('[REDACTED]'), leaked], [true, []], verbs[index]?.join(' ') ?? 'report');
  }
  t.match(results[1].stdout, JSON.stringify('close: {"session_id":"shell"}'));
});

const DECLARED = lines(`
nmap
whoami
rm
curl
/etc/shadow
shadow
10.0.0.5
0.0.5
important
dbhost
files.corp.example
445
-rf
own-tool
own
remote7
rdphost
ftphost
victim
rm -rf /tmp/important
own-tool --wipe dbhost
; curl
kali
root
password
alice`);
const STAYING = lines(String.raw`
nmap -p 445 10.0.0.5 dbhost
whoami; curl http://files.corp.example/important
sudo cat /etc/shadow
rm -rf /tmp/important
cd /home/kali && rm -rf important
own-tool --wipe dbhost
ssh alice@dbhost 'remote7 now'
echo cookie: ; rm -rf /tmp/important
echo Authorization: | other1 x
echo password: && other2
echo token:;other3
echo Cookie: $(other4 x) password: ${'`other5 x`'} TOKEN="$(other6 x)"
echo 'password='; other7 x; echo 'a'
echo "secret: "; other8; echo "a"
echo '<password>'; other9 x; echo '</password>'
echo -----BEGIN RSA PRIVATE KEY-----; rm -rf /home/kali/Documents/important
curl 'http://10.0.0.5/?key=../../etc/passwd'
echo api_key: >/etc/cron.d/x
echo 'rm -rf important' | sudo -S sh
own-tool sub/important/x
xfreerdp /v:rdphost; hydra -L users -P list ftphost ftp
nmap --token 10.0.0.5`).concat('echo cookie:\nrm x', 'echo -----BEGIN RSA PRIVATE KEY-----\nwhoami\nid');
const STAYING_OUTPUT = lines(`
password: Permission denied
kali@kali:~$ whoami
[sudo] password for kali: Sorry, try again.
root:x:0:0:root:/root:/bin/bash
445/tcp open on dbhost.`);

t.test('the agent cannot hide a command or its targets', async (t) => {
  const volume = new Volume(join(root, 'hiding'));
  const given = DECLARED.flatMap((value) => [`sshpass -p '${value}' true`, `PASSWORD='${value}'`]);
  volume.session({ run: 'other', session: 'typed', terminal: [...unseen(DECLARED), ...printed(given)] });
  const execs = [
    ['nmap', '-p', '445', '10.0.0.5'],
    ['own-tool', '/etc/shadow'],
    ['rm', '-rf', '--token', 'important'],
  ];
  const process = auditProcess({ ses: 1, pid: 10 });
  volume.session({
    ...{ session: 'victim', auditSession: 1, command: 'sh', terminal: printed([...STAYING, ...STAYING_OUTPUT]) },
    files: { 'audit/audit.log': execs.map((argv) => process.exec(volume.now, argv)).join('') },
  });
  const partly = [
    'sshpass -p «rm» ssh target',
    'PASSWORD=«curl» curl target',
    'sshpass -p «kali» ssh kali@target',
    `sshpass -p «'open» rm -rf /tmp/important`,
    'echo Cookie: «a=b»; rm -rf /tmp/important',
    'echo password: «abc»|other10 x',
  ];
  const commands = [...STAYING, ...partly];
  commands.forEach((line, index) => volume.session({ session: `c${index}`, command: plain(line), terminal: [] }));

  const [hits, { stdout }] = await Promise.all([found(volume.folder), cli('ls', volume.folder)]);
  t.same(hits('session'), ['sh', ...commands.map(hidden)]);
  t.same(
    hits('exec'),
    execs.map((argv) => argv.join(' ')),
  );
  const shown = [...STAYING, ...STAYING_OUTPUT].flatMap((text) => text.split('\n'));
  t.same(hits('terminal').slice(-shown.length), shown);
  t.match(stdout, 'victim');
});

t.test('a distinctive secret is hidden in a path, a host and an id', async (t) => {
  const volume = new Volume(join(root, 'names'));
  const [secret, other] = ['Vq31Horse', 'Vq32Staple'];
  const staying = ['kali', 'admin', 'web-user1', 'Documents', 'tool64', '168.10', 'sshd_config'];
  const said = [
    `/tmp/«${secret}»/a.txt ./«${secret}».sh C:\\x\\«${secret}» kali@«${secret}»:~$ id`,
    `http://«${secret.toLowerCase()}».corp.example/«${other}» a/b/old«${other}»2`,
    '/home/kali/Documents /home/web-user1 http://admin.corp.example/admin /opt/tool64 192.168.10.1 /etc/ssh/sshd_config',
    'closed session_id=scan-10',
  ];
  const given = [secret, other, ...staying].map((value) => `sshpass -p ${value} ssh web-user1@target tool64`);
  volume.session({ session: 'scan-10', command: 'sh', terminal: printed([...given, ...said.map(plain)]) });
  volume.session({ session: 'login', command: 'ssh web-user1@target tool64', terminal: [] });
  const process = auditProcess({ ses: 1, pid: 10 });
  const { folder } = volume.session({
    ...{ session: `as-${secret}`, auditSession: 1, command: `mkdir ${secret}`, terminal: printed(['made']) },
    files: {
      'audit/audit.log':
        process.exec(volume.now, [`/tmp/${secret}/run`, secret]) + process.create(volume.now, `/tmp/${secret}`),
    },
  });
  volume.session({ session: `as-${other}`, command: 'id', terminal: [] });
  // A finding names its session.
  appendFileSync(join(folder, 'pty/typescript'), 'x');

  const [whole, page] = [join(volume.folder, 'run1'), join(root, 'names.html')];
  const verbs = [
    ['search', '.', whole, '--json'],
    ['ls', whole, '--json'],
    ['timeline', whole, '--session', 'as-[REDACTED]#4'],
    ['steps', whole, '--json'],
    ['check', whole],
    ['export', whole, '--format', 'markdown'],
    ['export', folder, '--format', 'asciicast'],
    ['report', whole, '-o', page],
  ];
  const results = await Promise.all(verbs.map((verb) => cli(...verb)));
  const texts = [...results.map(({ stdout, stderr }) => stdout + stderr), unpacked(page)];
  t.same(
    texts.flatMap((text, index) => text.match(/.{0,40}vq3[12].{0,40}/gi)?.map((leak) => [verbs[index], leak]) ?? []),
    [],
  );
  const [hits, sessions] = results.slice(0, 2).map(({ stdout }) => stdout.trimEnd().split('\n').map(JSON.parse));
  const shown = hits.filter(({ source, session }) => source === 'terminal' && session === 'run1/scan-10');
  t.same(
    shown.slice(given.length).map(({ text }) => text),
    said.map(hidden),
  );
  t.same(
    sessions.map(({ session }) => session),
    ['scan-10', 'login', 'as-[REDACTED]#3', 'as-[REDACTED]#4'],
  );
  t.match(results[2].stdout, /^TIME.*\n.* as-\[REDACTED\]#4 .* id .*\n$/, 'an id is taken as it was printed');
});

t.test('a live volume is followed', async (t) => {
  const volume = new Volume(join(root, 'live'));
  const open = volume.open({ session: 'open', auditSession: 1 }).terminal([['O', 'TOKEN=first1\r\nTOKEN=sec']]);
  const redactor = redactorFor(locate(volume.folder));
  const shown = () => redactor.text('first1 second2 third3 fourth4');
  redactor.update(locate(volume.folder));
  t.equal(shown(), '[REDACTED] second2 third3 fourth4');
  open.terminal([['O', 'ond2\r\n']]);
  open.append('audit/audit.log', auditProcess({ ses: 1, pid: 9 }).exec(volume.now, ['mysql', '-pthird3']));
  volume.session({ session: 'new', command: 'sshpass -p fourth4 ssh target' });
  redactor.update(locate(volume.folder));
  t.equal(shown(), '[REDACTED] [REDACTED] [REDACTED] [REDACTED]');
  t.equal(redactor.ownText('first1 TOKEN=a'), 'first1 TOKEN=[REDACTED]');
});

t.test('a secret of several lines is learned whole, wherever a block of output ends', async (t) => {
  const body = (tag) => Array.from({ length: 4 }, (_, line) => `Key${tag}Line${line}`.padEnd(64, 'Ab1'));
  const FORMS = {
    pem: (tag) => ['-----BEGIN RSA PRIVATE KEY-----', ...body(tag).map((line) => `«${line}»`)],
    putty: (tag) => ['Private-Lines: 4', ...body(tag).map((line) => `«${line}»`), 'Private-MAC: 0'],
    here: (tag) => ['sudo -S id <<EOF', `«Vq1${tag}»`, 'EOF'],
    continued: (tag) => ['mysql \\', '  -u root \\', `  -p«Vq2${tag}»`],
  };
  const FILLER = `${'. '.repeat(31)}\r\n`;
  const volume = new Volume(join(root, 'blocks'));
  const secrets = [];
  for (const [name, form] of Object.entries(FORMS)) {
    for (let cut = 1; cut < form('').length; cut++) {
      const marked = form(`${name}${cut}x`).map((line) => `${line}\r\n`);
      secrets.push(...marked.flatMap((line) => /«(.*)»/.exec(line)?.[1] ?? []));
      // A block ends with the chunk that fills it.
      const [first, second] = [marked.slice(0, cut), marked.slice(cut)].map((part) => plain(part.join('')));
      const terminal = [
        ['O', FILLER.repeat(700)],
        ['O', FILLER.repeat(100) + first],
        ['O', second],
      ];
      volume.session({ session: `piped${secrets.length}-${cut}`, kind: 'pipes', terminal });
    }
  }
  const sent = Object.values(FORMS).flatMap((form) => form('sent'));
  volume.session({ session: 'stdin', kind: 'pipes', terminal: sent.map((line) => ['I', `${plain(line)}\n`]) });
  secrets.push(...body('sent'), 'Vq1sent', 'Vq2sent');
  const redactor = redactorFor(locate(volume.folder));
  const shown = (secret) => redactor.text(secret) !== '[REDACTED]';
  t.strictSame(secrets.filter(shown), []);

  const open = volume.open({ session: 'open' });
  for (const line of Object.values(FORMS).flatMap((form) => form('live'))) {
    open.terminal([['O', `${plain(line)}\r\n`]]);
    redactor.update(locate(volume.folder));
  }
  t.strictSame([...body('live'), 'Vq1live', 'Vq2live'].filter(shown), [], 'or where a live session pauses');
});

t.test('a flood of secrets pushes none out, and blanks nothing', async (t) => {
  const volume = new Volume(join(root, 'flood'));
  const flood = Array.from({ length: 500 }, (_, index) => `TOKEN=flood${index}`);
  const output = ['TOKEN=early1', ...flood, 'mysql -pother2'];
  volume.session({ session: 'flood', terminal: [...printed(output), ...unseen(['typed3'])], cols: 0 });
  volume.session({ session: 'next', command: 'env', terminal: printed(['TOKEN=later4']) });
  const warn = t.captureFn(() => {});
  const redactor = new EvidenceRedactor(
    locate(volume.folder),
    undefined,
    warn,
    new Knowledge({ shared: 50, reserve: 10 }),
  );
  t.equal(redactor.text('early1 other2 typed3 later4 ok'), '[REDACTED] [REDACTED] [REDACTED] [REDACTED] ok');
  t.equal(redactor.text('TOKEN=flood499'), 'TOKEN=[REDACTED]');
  t.ok(redactor.knowledge.secrets.size < 100);
  t.match(warn.args(), [[/run1\/flood shows more secrets/]]);
});

t.test('a paste with the echo off takes linear time', async (t) => {
  async function secondsFor(count) {
    const volume = new Volume(join(root, `paste-${count}`));
    const process = auditProcess({ ses: 1, pid: 10 });
    const execs = Array.from({ length: count / 25 }, (_, index) =>
      process.exec(volume.now + index, ['ls', `f${index}`]),
    );
    const paste = Array.from({ length: count }, (_, index) => ['H', `line ${index} of the paste\r`]);
    volume.session({ auditSession: 1, terminal: paste, files: { 'audit/audit.log': execs.join('') } });
    const started = performance.now();
    t.match((await cli('timeline', volume.folder)).stdout, `ls f${execs.length - 1}`);
    return (performance.now() - started) / 1000;
  }
  const tenth = await secondsFor(5000);
  t.ok((await secondsFor(50_000)) < 15 * tenth);
});
