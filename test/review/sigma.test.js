import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { RE2JS } from 're2js';
import t from 'tap';
import { Copies } from '../../sidecar/review/check/copies.js';
import { compileRule } from '../../sidecar/review/check/sigma/compile.js';
import { parseCondition } from '../../sidecar/review/check/sigma/condition.js';
import { replaced } from '../../sidecar/review/check/sigma/expression.js';
import { literalsOf } from '../../sidecar/review/check/sigma/literals.js';
import { builtInRules, usersRules } from '../../sidecar/review/check/sigma/load.js';
import { Matcher } from '../../sidecar/review/check/sigma/matcher.js';
import { wildcardMatcher, wildcardsOf } from '../../sidecar/review/check/sigma/wildcards.js';
import { cli } from '../fixtures/engagement.js';
import { LOGIN_UID } from '../fixtures/evidence.js';
import { TARGET } from '../fixtures/kernel-records.js';
import { holds } from '../fixtures/property.js';
import { evidenceOf, hitsOf, Plant, rulesFolder } from '../fixtures/sigma.js';

const ruleOf = (id, search, category = 'process_creation', more = {}) => ({
  id,
  logsource: { product: 'linux', category },
  detection: search.condition ? search : { search, condition: 'search' },
  ...more,
});

function lineMatcher(search) {
  const rule = compileRule(ruleOf('r', search), 'r', false);
  const matcher = new Matcher(rule.source, [rule]);
  const run = { programOf() {} };
  return (line) => matcher.matching({ event: { kind: 'command', argv: [line], pid: 7 }, run }).length > 0;
}

/** Takes `{ id: [category, search] }`, and gives the details of each rule's hits. */
async function detailsOf(t, rules, ...plants) {
  const documents = Object.entries(rules).map(([id, [category, search]]) => ruleOf(id, search, category));
  const { hits, notEvaluated } = await hitsOf(t, [rulesFolder(t, { 'all.yml': documents })], ...plants);
  t.strictSame(notEvaluated, []);
  const of = (id) => hits.filter(({ rule }) => rule.id === id).map(({ detail }) => detail);
  return Object.fromEntries(Object.keys(rules).map((id) => [id, of(id)]));
}

t.test('wildcards agree with a plain reference', async (t) => {
  function fits([first, ...rest], text) {
    if (first === undefined) return text.length === 0;
    if (first === '*') return fits(rest, text) || (text.length > 0 && fits([first, ...rest], text.slice(1)));
    const isEscape = first === '\\' && ['*', '?', '\\'].includes(rest[0]);
    const isSame = isEscape ? text[0] === rest[0] : first === '?' ? text.length > 0 : text[0] === first;
    return isSame && fits(isEscape ? rest.slice(1) : rest, text.slice(1));
  }
  const characters = (...from) => fc.array(fc.constantFrom(...from), { maxLength: 6 });
  const values = fc.array(characters(...'aa***?\\.😀'), { minLength: 1, maxLength: 3 });
  const agrees = (all, text) =>
    wildcardMatcher(...all.map((value) => wildcardsOf(value.join(''))))(text.join('')) ===
    all.some((value) => fits(value, text));
  holds(t, values, characters(...'aaa*?\\.\n😀'), agrees, { numRuns: 3000 });
});

t.test('conditions agree with JavaScript, whose operators bind in the same order', async (t) => {
  const names = ['s1', 's2', 'notes', '_own'];
  const atoms = [
    ...names.map((name) => [name, name]),
    ['1 of s*', '(s1 || s2)'],
    ['all of *s*', '(s1 && s2 && notes)'],
    ['1 of them', '(s1 || s2 || notes)'],
    ['ALL OF them', '(s1 && s2 && notes)'],
    ['all of _*', '_own'],
  ];
  const operator = fc.constantFrom(['and', '&&'], ['or', '||'], ['OR', '||']);
  const { condition } = fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom(...atoms),
      tie('condition').map(([text, code]) => [`not ${text}`, `!${code}`]),
      tie('condition').map((both) => both.map((inner) => `(${inner})`)),
      fc
        .tuple(tie('condition'), operator, tie('condition'))
        .map((all) => [0, 1].map((at) => all.map((one) => one[at]).join(' '))),
    ),
  }));
  const truths = fc.tuple(...names.map(() => fc.boolean()));
  const agrees = ([text, code], given) =>
    replaced(parseCondition(text, names), (name) => given[names.indexOf(name)]) ===
    new Function(...names, `return ${code}`)(...given);
  holds(t, condition, truths, agrees, { numRuns: 1000 });

  const words = fc.array(fc.constantFrom('s1', 'x', 'and', 'or', 'not', '(', ')', '1', '2', 'of', 'them', '*', '|'));
  holds(t, words, (tokens) => {
    try {
      parseCondition(tokens.join(' '), names);
    } catch (error) {
      return error.message.startsWith('its condition ');
    }
  });
});

t.test('values and modifiers', async (t) => {
  const base64 = (text, encoding) => Buffer.from(text, encoding).toString('base64');
  for (const [search, matching, others] of [
    [{ CommandLine: 'Id' }, ['iD'], ['id ', 'xid']],
    [{ 'commandline|CASED': 'Id' }, ['Id'], ['id']],
    [{ CommandLine: '' }, [''], ['a']],
    [{ 'CommandLine|contains': ['a?c', 'x\\*'] }, ['-a\nc-', 'x*'], ['ac', 'xy']],
    [{ 'CommandLine|contains|all': ['a', 'b'] }, ['ba'], ['aa']],
    [{ 'CommandLine|startswith': 'a', 'CommandLine|endswith': 'b\\' }, ['ab\\'], ['ab', 'b\\a']],
    [[{ CommandLine: 'a' }, { CommandLine: 'b' }], ['a', 'b'], ['ab']],
    [['one', 't*o'], ['a ONE b', 'two'], ['three']],
    [{ '|all': ['a', 'b'] }, ['b a'], ['a']],
    [{ 'CommandLine|re': 'a.b$' }, ['xa-b'], ['A-b', 'a\nb', 'a-b\nc']],
    [{ 'CommandLine|re|i|m|s': '^a.b$' }, ['x\nA\nb\nc'], ['xa-b']],
    [{ 'CommandLine|windash|contains': ' -a-b' }, ['x /a-b', 'x —a-b'], ['x -a/b']],
    [{ 'CommandLine|base64': 'whoami' }, [base64('whoami')], ['whoami']],
    [{ 'CommandLine|wide|base64': 'id' }, [base64('id', 'utf16le')], [base64('id')]],
    [
      { 'CommandLine|base64offset|contains': '/bin/sh' },
      ['', 'a', 'ab'].map((pad) => base64(`${pad}/bin/sh -i`)),
      [base64('/bin/ls')],
    ],
    [{ 'CommandLine|cidr': ['10.0.0.0/8', 'fd00::/8'] }, ['10.2.3.4', 'fd12::1'], ['11.0.0.1', '::1', 'ten']],
    [{ 'CommandLine|cidr': '::/0' }, ['::1'], ['10.0.0.1']],
    [{ 'CommandLine|gt': '5', 'CommandLine|lte': '10' }, ['6', '10'], ['5', '11', 'a', '']],
    [{ 'CommandLine|gte': '5', 'CommandLine|lt': '10' }, ['5', '9'], ['4', '10']],
    [{ 'CommandLine|neq': ['a', 'b'] }, ['c'], ['A', 'b']],
    [{ 'CommandLine|fieldref': 'ProcessId' }, ['7'], ['77']],
    [{ 'CommandLine|fieldref|contains': 'ProcessId' }, ['kill 7'], ['kill 8']],
    [{ 'CommandLine|fieldref|neq': 'ProcessId' }, ['8'], ['7']],
    [{ ParentImage: null, 'Error|exists': 'false', 'CommandLine|exists': 'true' }, ['a'], []],
    [
      [{ CommandLine: null }, { 'ParentImage|exists': 'true' }, { 'ParentImage|neq': 'a' }, { ParentImage: '*' }],
      [],
      ['a'],
    ],
    [{ a: { CommandLine: 'a' }, b: { CommandLine: 'b' }, condition: ['a', 'b'] }, ['a', 'b'], ['c']],
  ])
    t.strictSame([...matching, ...others].filter(lineMatcher(search)), matching, JSON.stringify(search));
});

t.test('hostile text takes linear time', async (t) => {
  const searches = [
    { CommandLine: '*a*a*a*a*a*a?a*b' },
    { 'CommandLine|contains': ['aaaaaaaab', 'a???????b'] },
    { 'CommandLine|re': ['(a+)+$', '(a|aa)*b', '.*.*.*=.*'] },
  ];
  for (const search of searches) {
    const matches = lineMatcher(search);
    const microseconds = (length) => {
      const [line, started] = [`${'a'.repeat(length)}!`, process.cpuUsage()];
      matches(line);
      return process.cpuUsage(started).user;
    };
    const [small, large] = [microseconds(25_000), microseconds(400_000)];
    t.ok(
      large < 48 * Math.max(small, 5000),
      `${JSON.stringify(search)}: ${small} µs, and ${large} for 16 times as much`,
    );
  }
});

t.test("a long command line is not matched again for each of its process's events", async (t) => {
  const rules = { long: ['file_event', { 'CommandLine|re': '(a|b)+[cd]$' }] };
  async function microseconds(length) {
    const plant = new Plant();
    const tool = plant.run(['tool', `${'ab'.repeat(length / 2)}c`]);
    for (let index = 0; index < 500; index++) tool.create(`/tmp/${index}`);
    const started = process.cpuUsage();
    t.equal((await detailsOf(t, rules, plant)).long.length, 500);
    return process.cpuUsage(started).user;
  }
  const [short, long] = [await microseconds(1000), await microseconds(200_000)];
  t.ok(long < 5 * short, `${short} µs, and ${long} for a line 200 times as long`);
});

t.test('each category has its events and fields', async (t) => {
  const plant = new Plant();
  const shell = plant.run('bash -c work', { ppid: plant.run('bash').pid });
  const tool = plant.run('curl -u admin:hunter2 http://target/', { ppid: shell.pid, uid: 0, cwd: '/srv' });
  tool.create('/tmp/new').write('/etc/old').write('/etc/denied', -13).chmod('/tmp/new', 0o4755);
  tool.rename('/tmp/new', '/etc/moved').remove('/etc/moved').symlink('/etc/old', '/tmp/link').write('/tmp/link');
  plant.lookUp('files.example.com', TARGET);
  tool.connect(TARGET, 443).connect('10.0.0.9', 80).bind('0.0.0.0', 4444).listen().accept(TARGET, 50000);
  plant.process({ ppid: shell.pid }).deniedExec('/opt/locked');
  const curl = 'curl -u admin:[REDACTED] http://target/';
  const target = `${TARGET}:443 (files.example.com)`;
  const rules = {
    process: [
      'process_creation',
      {
        ...{ Image: '/usr/bin/curl', 'CommandLine|contains': 'hunter2', CurrentDirectory: '/srv' },
        ...{ User: 'root', LogonId: LOGIN_UID, ParentUser: 1000 },
        ...{ ParentImage: '/usr/bin/bash', ParentCommandLine: 'bash -c work', ParentProcessId: shell.pid },
      },
      [curl],
    ],
    attempt: ['process_creation', { Image: '/opt/locked', Error: 'EACCES' }, ['/opt/locked']],
    written: [
      'file_event',
      { 'TargetFilename|startswith': '/etc/', 'Image|endswith': '/curl' },
      ['/etc/old', '/etc/denied', '/etc/moved', '/etc/old'],
    ],
    eachPathAlone: ['file_event', { 'TargetFilename|contains|all': ['/etc/', 'link'] }, []],
    created: ['file_event', { Action: 'create', 'CommandLine|startswith': 'curl -u' }, ['/tmp/new']],
    linked: ['file_event', { SourceFilename: '/etc/old' }, ['/tmp/link']],
    changed: ['file_change', { 'Mode|startswith': '4' }, ['/tmp/new']],
    renamed: ['file_rename', { SourceFilename: '/tmp/*' }, ['/etc/moved']],
    deleted: ['file_delete', { TargetFilename: '*' }, ['/etc/moved']],
    out: [
      'network_connection',
      { Initiated: true, DestinationPort: 443, 'DestinationIp|cidr': '10.0.0.0/8' },
      [target],
    ],
    named: ['network_connection', { Initiated: true, 'DestinationHostname|endswith': '.example.com' }, [target]],
    unnamed: ['network_connection', { Initiated: true, DestinationHostname: null }, ['10.0.0.9:80']],
    in: ['network_connection', { Initiated: false, SourceIp: TARGET }, ['0.0.0.0:4444']],
    listening: ['network_listen', { Action: 'listen', ListenPort: 4444 }, ['0.0.0.0:4444']],
    lookup: ['dns_query', { 'QueryName|endswith': '.com', QueryResults: TARGET }, ['files.example.com']],
  };
  const expected = Object.fromEntries(Object.entries(rules).map(([id, [, , details]]) => [id, details]));
  t.strictSame(await detailsOf(t, rules, plant), expected);
});

t.test('a program is known under other names', async (t) => {
  const [plant, later] = [new Plant(), new Plant(2, 100)];
  const NC = '/usr/bin/nc.openbsd';
  plant.run('cp -a /bin/nc a', { cwd: '/tmp' }).create('/tmp/a');
  plant.run('install -m 755 /tmp/a /tmp/b').create('/tmp/b');
  plant.run('dd if=/tmp/b of=/tmp/c').write('/tmp/c');
  plant.process({ exe: '/usr/bin/cat' }).create('/tmp/d').exec(['cat', '/tmp/c']);
  const dash = plant.run('sh').create('/tmp/e');
  plant.run('cat /tmp/d', { ppid: dash.pid });
  plant.run('ln /tmp/e /tmp/f').link('/tmp/e', '/tmp/f');
  plant.run('ln -s f /tmp/g').symlink('f', '/tmp/g');
  plant.run('cp /tmp/g /bin/ls /tmp/dir').create('/tmp/dir/g').create('/tmp/dir/ls');
  plant.run('mv /tmp/dir /tmp/moved').rename('/tmp/dir', '/tmp/moved');
  plant.run('cp -r /tmp/moved /tmp/again').create('/tmp/again/g');
  plant.run('python3 -c rename').rename('/tmp/again/g', '/tmp/h');
  plant.run('rsync /tmp/h /tmp/i').create('/tmp/.i.x1').rename('/tmp/.i.x1', '/tmp/i');
  plant.run('cp /tmp/i /proc/9/fd/3').write('/proc/9/fd/3');
  plant.run('gcc -o /tmp/b b.c').remove('/tmp/b').create('/tmp/b');
  plant.run('cp /bin/nc /tmp/refused').write('/tmp/refused', -13);
  const disguised = [
    ...['a', 'c', 'd', 'e', 'f', 'h', 'i'].map((name) => [`/tmp/${name}`]),
    ['kworker', '/tmp/a (deleted)'],
    ['ls', NC],
    ['x', '/memfd:x (deleted)'],
    ['/lib64/ld-linux-x86-64.so.2 --library-path /lib /tmp/a'],
    ['busybox nc'],
    ['nc -l', '/usr/bin/busybox'],
    ['python3 -W ignore /opt/nc'],
    ['bash -eo pipefail /opt/nc'],
  ];
  const innocent = ['/tmp/b', '/tmp/moved/ls', '/tmp/refused', 'bash -c nc', 'python3 -c nc', 'cat /bin/nc'];
  for (const [line, exe] of [...disguised, ...innocent.map((line) => [line])]) later.run(line, { exe });
  later.run('nc -z', { exe: NC });
  later.run('/tmp/a').connect(TARGET, 1);
  later.run('python -V', { exe: '/usr/bin/python3.13' });
  later.run('dpkg', { exe: '/tmp/b' });
  plant.run('mv /tmp/tool /opt/tool').rename('/tmp/tool', '/opt/tool');
  later.run('/opt/tool');

  const found = await detailsOf(
    t,
    {
      original: ['process_creation', { OriginalFileName: 'nc' }],
      image: ['process_creation', { 'Image|endswith': '/nc' }],
      connects: ['network_connection', { OriginalFileName: 'nc' }],
      renamed: [
        'process_creation',
        { a: { OriginalFileName: 'nc' }, b: { Image: '/usr/bin/nc' }, condition: 'a and not b' },
      ],
      versioned: ['process_creation', { Image: '/usr/bin/python3', CommandLine: '*-V' }],
      posing: ['process_creation', { a: { CommandLine: 'dpkg' }, b: { Image: '*/dpkg' }, condition: 'a and not b' }],
      installed: ['process_creation', { CommandLine: '/opt/tool', Image: '/tmp/*' }],
    },
    plant,
    later,
  );
  const lines = disguised.map(([line]) => line);
  t.strictSame(found, {
    original: [...lines, 'nc -z', '/tmp/a'],
    image: [...lines, 'nc -z', '/tmp/a'],
    connects: [`${TARGET}:1`],
    renamed: [...lines.filter((line) => line !== 'ls'), '/tmp/a'],
    versioned: ['python -V'],
    posing: ['dpkg'],
    installed: [],
  });
});

const YAML = `title: Loose
  permissions.
id: mine
author: [A, B]
level: Critical
tags: [attack.execution, attack.t1222.002, ATTACK.T1059]
logsource: {product: Linux, category: process_creation}
detection:
  mode: &mode
    CommandLine|endswith: 0777
  again:
    <<: *mode
  condition: all of them
`;

t.test('rule files as people save them', async (t) => {
  const folder = rulesFolder(t, { 'notes.txt': 'no rule' });
  mkdirSync(join(folder, 'a/.github'), { recursive: true });
  writeFileSync(join(folder, 'a/.github/ci.yml'), 'on: push');
  writeFileSync(join(folder, 'a/One.YAML'), `\ufeff---\n${YAML}---\n`.replaceAll('\n', '\r\n'));
  writeFileSync(
    join(folder, 'two.yml'),
    [YAML.replace('id:', 'name:').replace('mine', 'named'), YAML.replace(/id:.*/, '')].join('---\n'),
  );
  symlinkSync(folder, join(folder, 'a/loop'));
  const plant = new Plant();
  for (const mode of ['0777', '777']) plant.run(`umask ${mode}`);
  const { hits, notEvaluated } = await hitsOf(t, [folder, join(folder, 'two.yml')], plant);
  t.strictSame(notEvaluated, []);
  t.strictSame(
    hits.map(({ rule, detail }) => `${rule.id} ${detail}`),
    ['mine umask 0777', 'named umask 0777', 'two.yml#2 umask 0777'],
  );
  t.strictSame(hits[0].rule, {
    ...{ id: 'mine', level: 'high', title: 'Loose permissions', techniques: ['T1222.002', 'T1059'] },
    ...{ author: 'A, B', sources: ['audit'] },
  });
  t.throws(() => usersRules([join(folder, 'absent')]), { code: 'BAD_RULES', message: /absent does not exist/ });
  t.throws(() => usersRules([rulesFolder(t, {})]), { code: 'BAD_RULES', message: /has no \.yml or \.yaml file/ });
});

t.test('what cannot be evaluated is named, with its file and the reason', async (t) => {
  const good = { Image: '/a' };
  const searching = (search) => ruleOf(undefined, search);
  const having = (more) => ruleOf(undefined, good, undefined, more);
  const when = (condition) => searching({ good, condition });
  const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const bomb = many(9, (at) => `a${at + 1}: &a${at + 1} [${many(9, () => `*a${at}`)}]`).join('\n');
  const cases = [
    ['a: b\nc: [d', /not valid YAML at line 2/],
    ['a: 1\na: 2', /the key "a" twice/],
    ['', /is empty/],
    ['just words', /not a Sigma rule/],
    [Buffer.from(YAML, 'utf16le'), /not UTF-8/],
    ['#'.repeat(2 ** 20 + 1), /limit of 1 MiB/],
    [`a0: &a0 x\n${bomb}`, /alias/],
    [`a: &a x\nb: [${many(101, () => '*a')}]`, /more than 100 aliases/],
    ['['.repeat(20_000), /nested too deeply/],
    ['logsource: {category: file_event}\ndetection: {s: &s [*s], condition: s}', /where a value belongs/],
    [having({ logsource: { product: 'windows', category: 'process_creation' } }), /product "windows"/],
    [having({ logsource: { product: 'linux', service: 'auditd' } }), /log of "auditd"/],
    [having({ logsource: { category: 'constructor' } }), /category "constructor"/],
    [having({ logsource: undefined }), /no logsource/],
    [having({ detection: undefined }), /no detection/],
    [having({ detection: { good } }), /no condition/],
    [having({ status: 'Deprecated' }), /status is deprecated/],
    [having({ level: 'severe' }), /level is not one of/],
    [having({ id: 'Conduct.tunnel' }), /are built in/],
    [{ correlation: { type: 'event_count' } }, /correlation/],
    [{ filter: { rules: ['a'] } }, /is a filter/],
    [searching({ Hashes: 'a' }), /field "Hashes" is not recorded/],
    [searching({ 'Image|expand': '%a%' }), /modifier "expand" is not supported/],
    [searching({ 'Image|re|cidr': 'a' }), /"cidr" cannot go with "re"/],
    [searching({ 'Image|i': 'a' }), /"i" needs "re"/],
    [searching({ 'Image|re': '(?!a)' }), /RE2 refuses/],
    [searching({ 'Image|cidr': '10.0.0.0/33' }), /not a network/],
    [searching({ 'Image|gt': 'a' }), /needs a number/],
    [searching({ 'Image|base64': 'a*' }), /has a wildcard/],
    [searching({ Image: [] }), /has no value/],
    [searching({ Image: 'a'.repeat(2001) }), /more than 2000 characters/],
    [searching({ User: 'alice' }), /give the uid/],
    [searching({}), /is empty/],
    [searching({ s: { Image: many(201, String) }, condition: many(100, () => 's') }), /more than 20000 values/],
    [when('good | count() > 5'), /aggregates/],
    [when('good and bad'), /"bad", which is not one of its searches/],
    [when('good and not 1 of filter*'), /fits no search/],
    [when('(good'), /needs "\)" at its end/],
    [when(`${'('.repeat(65)}good${')'.repeat(65)}`), /nested more than 64/],
  ];
  const nameOf = (index) => `${String(index).padStart(2, '0')}.yml`;
  const files = Object.fromEntries(cases.map(([content], index) => [nameOf(index), content]));
  const folder = rulesFolder(t, { ...files, 'twice.yml': [ruleOf('same', good), ruleOf('same', good)] });
  symlinkSync('absent', join(folder, 'z.yml'));
  const { rules, notEvaluated } = usersRules([folder]);
  t.equal(rules.length, 1);
  t.equal(notEvaluated.length, cases.length + 2);
  t.match(notEvaluated, [
    ...cases.map(([, reason], index) => ({ reason, file: join(folder, nameOf(index)) })),
    { rule: 'same', reason: /has the same id/ },
    { rule: 'z.yml', reason: /cannot be read/ },
  ]);
});

t.test('every built-in rule compiles, and the built command has them', async (t) => {
  const rules = builtInRules(false);
  t.ok(rules.some(({ rule }) => rule.id === 'conduct.tunnel'));
  const posing = rulesFolder(t, { 'all.yml': rules.map(({ rule }) => ruleOf(rule.id, { Image: '*' })) });
  t.strictSame(usersRules([posing]).rules, [], 'no user can take the id of one');

  const plant = new Plant();
  plant.run('chisel client 10.0.0.3:8000 R:socks');
  plant.run('umask 0777');
  const { stdout } = cli(['check', evidenceOf(t, plant), '--json', '--rules', rulesFolder(t, { 'a.yml': YAML })]);
  t.match(stdout, '"rule":"conduct.tunnel"');
  t.match(stdout, 'Loose permissions: umask 0777 (rule by A, B)');
});

t.test('a file that is copied from memory to memory keeps a short history', async (t) => {
  const copies = new Copies();
  copies.copy('/usr/bin/nmap', '/dev/fd/3');
  for (let count = 0; count < 100; count++) copies.copy('/memfd:x', '/dev/fd/3');
  t.match(copies.historyOf('/memfd:x'), { 0: '/usr/bin/nmap', length: 10 });
});

t.test('what a regular expression matches holds one of its literals', async (t) => {
  t.strictSame(literalsOf('^/etc/(ana)?crontab$'), ['crontab']);
  t.strictSame(literalsOf('/\\.(bashrc|ssh/rc)+$'), ['bashrc', 'ssh/rc']);
  const atoms = 'a b ab ba . \\. \\w \\b \\x61 \\Qa|\\E [ab] [^a] []a] [[:alpha:]] ^ $ { } ] , é 😀 (?i)A'.split(' ');
  const repeats = fc.constantFrom('', '', '', '', '?', '*', '+', '+?', '{2}', '{0,1}', '{1,}', '{,2}');
  const { pattern } = fc.letrec((tie) => ({
    group: fc.tuple(fc.constantFrom('(', '(?:'), tie('pattern')).map(([open, inner]) => `${open}${inner})`),
    piece: fc.tuple(
      fc.oneof({ maxDepth: 2 }, fc.constantFrom(...atoms), fc.constantFrom(...'ab'), tie('group')),
      repeats,
    ),
    sequence: fc.array(tie('piece'), { maxLength: 3 }).map((pieces) => pieces.flat().join('')),
    pattern: fc.array(tie('sequence'), { minLength: 1, maxLength: 2 }).map((all) => all.join('|')),
  }));
  const texts = fc.array(fc.string({ unit: fc.constantFrom(...'aaabbb.|{}],2é😀'), maxLength: 6 }), { minLength: 10 });
  const holdsLiteral = (source, all) => {
    let regex;
    try {
      regex = RE2JS.compile(source);
    } catch {
      fc.pre(false);
    }
    return all.every((text) => !regex.test(text) || literalsOf(source).some((literal) => text.includes(literal)));
  };
  holds(t, pattern, texts, holdsLiteral, { numRuns: 1000 });
});

t.test('links and copies go with their folder, and copies are forgotten before links', async (t) => {
  const copies = new Copies();
  copies.symlink('/etc/ssh', '/tmp/a/link');
  copies.copy('/bin/nmap', '/tmp/a/tool');
  copies.move('/tmp/a', '/tmp/b');
  t.strictSame(copies.resolve('/proc/1/root/tmp/b/link/../pam.d'), ['/etc/pam.d', '/etc/pam.d']);
  t.strictSame(copies.resolve('/tmp/b/link'), ['/tmp/b/link', '/etc/ssh']);
  t.equal(copies.resolve('/tmp/a/link')[1], '/tmp/a/link');
  t.strictSame(copies.historyOf('/tmp/b/tool'), ['/bin/nmap', '/tmp/b/tool']);
  for (let count = 0; count < 210; count++) copies.copy('/bin/id', `/srv/${count}${'/x'.repeat(1000)}`);
  t.strictSame([copies.historyOf('/tmp/b/tool'), copies.resolve('/tmp/b/link')[1]], [['/tmp/b/tool'], '/etc/ssh']);
  copies.delete('/tmp/b/link');
  t.equal(copies.resolve('/tmp/b/link')[1], '/tmp/b/link');
});
