import { join, posix } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { EventAssembler } from '../../sidecar/formats/audit/assemble.js';
import { decodeEvent } from '../../sidecar/formats/audit/decode.js';
import { field, pathItemsOf, textField } from '../../sidecar/formats/audit/fields.js';
import { absolutePath, joinPath } from '../../sidecar/formats/audit/join-path.js';
import { syscallFieldsOf } from '../../sidecar/formats/audit/records.js';
import { readAuditLog } from '../../sidecar/evidence/readers/audit.js';
import { CommandReader } from '../../sidecar/evidence/readers/commands.js';
import { auditEvent, auditProcess, hex } from '../fixtures/kernel-records.js';
import { holds } from '../fixtures/property.js';

const T = 1_800_000_000_123;
const shell = () => auditProcess({ ses: 7, pid: 20, ppid: 10 });
const linesOf = (text) => text.split('\n').slice(0, -1);

function assemble(text) {
  const events = [];
  const assembler = new EventAssembler((event) => events.push(event));
  for (const line of text.split('\n')) assembler.push(line);
  assembler.flush();
  return events;
}
const decode = (text) => decodeEvent(assemble(text)[0]);
const execve = (...records) =>
  decode(
    shell().call(T, 'execve', 'aptl_exec', { args: [0, 4142], more: records.map((fields) => ['EXECVE', fields]) }),
  );

t.test('quoted, hex and empty arguments; a register is a number', async (t) => {
  const event = execve('argc=4 a0="x" a1="4142" a2=41204220 a3=""');
  t.strictSame(event.argv, ['x', '4142', 'A B ', '']);
  t.equal(event.args[1], 0x4142);
  t.hasStrict(event, { time: T, syscall: 'execve', success: true, pid: 20, ppid: 10, uid: 1000, ses: 7 });
  t.hasStrict(event, { key: 'aptl_exec', incomplete: false });
});

t.test('arguments split over records', async (t) => {
  const pieces = ['argc=3 a0="x" a1_len=10 a1[0]=41C3', ' a1[1]=A9', ' a1[2]=2042 a2="z"'];
  t.hasStrict(execve(...pieces), { argv: ['x', 'Aé B', 'z'], incomplete: false });
  t.hasStrict(execve('argc=1 a0_len=4 a0[0]="ab"', ' a0[1]="cd"'), { argv: ['abcd'], incomplete: false });
  for (const missing of pieces.keys()) t.ok(execve(...pieces.toSpliced(missing, 1)).incomplete, `without ${missing}`);
  t.ok(execve().incomplete, 'an exec with no EXECVE record');
});

t.test('any arguments come back as they were', async (t) => {
  const argv = fc.array(fc.string({ unit: 'binary' }), { maxLength: 5 }).map((rest) => ['x', ...rest]);
  holds(t, argv, (given) => JSON.stringify(decode(shell().exec(T, given)).argv) === JSON.stringify(given));
});

t.test('interleaved events come out whole, also one stamped 4 s earlier', async (t) => {
  const events = [T, T - 4000, T].map((time, index) => linesOf(shell().exec(time, [`program${index}`])));
  const turns = events.flatMap((lines, index) => lines.map(() => index));
  const whole = (order) => {
    const queues = events.map((lines) => [...lines]);
    const found = assemble(order.map((index) => queues[index].shift()).join('\n'));
    const texts = found.map(({ records }) => records.map(({ line }) => line).join());
    return texts.sort().join() === events.map(String).sort().join();
  };
  t.ok(whole(events[0].flatMap(() => [0, 1, 2])));
  holds(t, fc.shuffledSubarray(turns, { minLength: turns.length }), whole);
});

t.test('ENRICHED tails and a node prefix change nothing', async (t) => {
  const raw = shell().connect(T, '10.0.0.2', 22) + shell().exec(T, ['ls', '-l']);
  const enriched = raw.replace(/^.+$/gm, 'node=lab $&\x1dSADDR={ saddr_fam=inet laddr=9.9.9.9 lport=1 } UID="kali"');
  t.strictSame(assemble(enriched).map(decodeEvent), assemble(raw).map(decodeEvent));
  t.equal(field(assemble(enriched)[0].records[1], 'lport'), undefined);
});

t.test("a program's record cannot speak for the kernel", async (t) => {
  const text = 'op=x ses=99 pid=1 key="aptl_exec" cmd=6C73 res=success';
  const [event] = assemble(shell().claim(T, text));
  t.strictSame(
    ['ses', 'pid', 'op', 'res', 'no'].map((name) => field(event.records[0], name)),
    ['7', '20', 'x', 'success', undefined],
  );
  t.equal(textField(event.records[0], 'cmd'), 'ls');
  t.hasStrict(decodeEvent(event), { type: 'USER_CMD', ses: 7, pid: 20, claim: text });
  t.equal(decodeEvent(event).key, undefined);
});

t.test('paths', async (t) => {
  const CWD = 'ffffff9c';
  const of = (call, args, paths, arch) =>
    pathItemsOf(assemble(shell().call(T, call, 'aptl_fs', { args, paths, arch }))[0]).map(({ path }) => path);
  const created = [
    ['/home/kali', 'PARENT'],
    ['../../tmp//a b', 'CREATE'],
  ];
  for (const [arch, openat] of Object.entries({ c000003e: 257, 40000003: 295, c00000b7: 56, 40000028: 322 })) {
    t.strictSame(of(openat, [CWD], created, arch), ['/tmp/a b'], arch);
    t.strictSame(of(openat, [`ffffffff${CWD}`], created, arch), ['/tmp/a b']);
    t.strictSame(of(openat, [4], created, arch), [undefined]);
  }
  t.strictSame(of(85, ['55aa'], created), ['/tmp/a b'], 'creat has no descriptor');
  t.strictSame(of(9999, [CWD], created), [undefined], 'an unknown call');
  t.strictSame(of(257, [4], [['/var/../etc/./x/', 'NORMAL']]), ['/etc/x']);
  t.strictSame(of(91, [3], [[null, 'NORMAL']]), [undefined]);
  t.strictSame(of(257, [CWD], [['/etc/', 'PARENT']]), ['/etc']);
  t.strictSame(of(257, [4], [['/home/kali', 'PARENT']]), [undefined], 'the PARENT of a bare name is a guess');
  t.strictSame(
    of(
      316,
      [4, 0, CWD],
      [
        ['a', 'DELETE'],
        ['b', 'CREATE'],
      ],
    ),
    [undefined, '/home/kali/b'],
  );
  t.strictSame(
    of(
      266,
      ['55aa', CWD],
      [
        ['to', 'UNKNOWN'],
        ['d/link', 'CREATE'],
      ],
    ),
    [undefined, '/home/kali/d/link'],
  );
});

t.test('socket addresses', async (t) => {
  const of = (host) => decode(shell().connect(T, host, 443)).address;
  for (const host of ['10.0.0.2', '::', '::1', 'fd00::2', '1:0:0:2::3', '1:0:2:3:4:5:6:7']) {
    t.strictSame(of(host), { family: 'inet', host, port: 443 });
  }
  t.equal(of('::ffff:a00:2').host, '10.0.0.2');
  const raw = (saddr) => decode(auditEvent(T, [['SOCKADDR', `saddr=${saddr}`]])).address;
  t.strictSame(raw(`0100${hex('/run/a\0junk')}`), { family: 'unix', path: '/run/a' });
  t.strictSame(raw(`0100${hex('\0name')}`), { family: 'unix', path: '@name' });
  t.strictSame(raw('10000000'), { family: 'other', number: 16 });
  const more = [['SOCKETCALL', 'nargs=3 a0=5 a1=ffd0 a2=10']];
  t.hasStrict(decode(shell().call(T, 102, 'aptl_net', { arch: '40000003', args: [3], more })), {
    syscall: 'connect',
    args: [5, 0xffd0, 16],
  });
});

t.test('damaged lines never throw', async (t) => {
  const text =
    shell().exec(T, ['a b', 'c']) + shell().connect(T, '::1', 1) + shell().create(T, 'x') + shell().claim(T, 'a=b');
  const edit = fc.tuple(fc.nat(text.length), fc.nat(40), fc.string({ unit: fc.constantFrom(...' ="\'[]\x1d\n0aF') }));
  const apply = (all, [at, length, insert]) => all.slice(0, at) + insert + all.slice(at + length);
  const timed = (edits) => assemble(edits.reduce(apply, text)).every((event) => decodeEvent(event).time >= 0);
  holds(t, fc.array(edit), timed, { numRuns: 1000 });
});

t.test('the reader joins an event across files, and names what it cannot read', async (t) => {
  const many = Array.from({ length: 300 }, (_, index) => shell().exec(T, ['echo', `${index}`])).join('');
  const [first, ...rest] = linesOf(shell().exec(T, ['split']));
  const dir = t.testdir({
    a: `${many}${first}\n`,
    b: `${rest.join('\n')}\nnoise\n${'x'.repeat(2 ** 21)}\n${first.slice(0, 70)}`,
  });
  const reports = [];
  const events = [...readAuditLog([join(dir, 'a'), join(dir, 'b')], (...why) => reports.push(why.join(' ')))];
  t.strictSame(
    events.slice(0, 300).map(({ argv }) => Number(argv[1])),
    [...Array(300).keys()],
  );
  t.hasStrict(events.slice(300), [{ argv: ['split'], incomplete: false }, { incomplete: true }]);
  t.match(reports, [/b line 6 is not an audit record/, /b line 7 is not/, /b line 8 has no end/]);
});

t.test("a call's fields are found whichever others are absent or unknown", async (t) => {
  const [header, ...fields] = linesOf(shell().call(T, 'openat', 'aptl_fs', { exit: -13 }))[0].split(/ (?!msg=)/);
  holds(t, fc.subarray(fields), (kept) => {
    const [record] = assemble([header, 'per=400000', ...kept, 'new=1'].join(' '))[0].records;
    const { exit, items, caller } = syscallFieldsOf(record);
    return Object.entries({ exit, items, ...caller }).every(
      ([name, value]) => value?.toString() === field(record, name)?.replaceAll('"', ''),
    );
  });
});

t.test('paths are joined as node:path joins them', async (t) => {
  const path = fc.array(fc.constantFrom('/', '/', '.', 'a'), { maxLength: 8 }).map((parts) => parts.join(''));
  holds(
    t,
    fc.tuple(path, path),
    ([cwd, name]) =>
      absolutePath(`/${cwd}`, name) === posix.resolve(`/${cwd}`, name) &&
      joinPath(posix.resolve('/', cwd), name) === posix.join(posix.resolve('/', cwd), name, '.'),
    { numRuns: 2000 },
  );
});

t.test('reading only the commands finds all that reading every event does', async (t) => {
  const bash = shell();
  const exec = (...records) => bash.call(T, 'execve', 'aptl_exec', { more: records.map((each) => ['EXECVE', each]) });
  const pieces = Array.from({ length: 100 }, (_, index) => ` a1[${index}]=${hex('x'.repeat(3500))}`);
  const log = [
    exec('argc=1 a0="it\'s"'),
    bash.claim(T, 'op=x cmd=6C73'),
    exec('argc=2 a0="long" a1_len=700000', ...pieces),
    ...Array.from({ length: 2000 }, (_, index) => exec(`argc=2 a0="XECVE" a1="${index}"`)),
    auditEvent(T, [['USER_TTY', 'pid=20 uid=0 ses=7 data=6C730A']]),
  ].join('');
  const files = [join(t.testdir({ 'audit.log': log }), 'audit.log')];
  const sorted = (commands) => commands.map((command) => JSON.stringify(command)).sort();
  const expected = [...readAuditLog(files, t.fail)].map(({ argv, claim }) => argv ?? claim);
  t.equal(expected.length, 2004);
  t.equal(sorted([...new CommandReader().readAll(files)]).join(), sorted(expected).join());
});
