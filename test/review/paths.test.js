// What the real kernel seldom gives on demand: inodes that are used again, late records, and orphans of several parents.
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { Processes } from '../../sidecar/review/analysis/processes.js';
import { pathsOf } from '../../sidecar/review/kinds/file/event.js';
import { FileChanges } from '../../sidecar/review/kinds/file/find.js';
import { PathSearch } from '../../sidecar/review/kinds/file/path-search.js';
import { EventAssembler } from '../../sidecar/formats/audit/assemble.js';
import { decodeEvent } from '../../sidecar/formats/audit/decode.js';
import { auditEvent, auditProcess } from '../fixtures/kernel-records.js';
import { holds } from '../fixtures/property.js';

const CWD = 'ffffff9c';
const CALLS = { open: 257, mkdir: 258, unlink: 263, rename: 264, symlink: 266, chmod: 268 };

function callsOf(events) {
  const calls = [];
  const assembler = new EventAssembler((event) =>
    calls.push({ ...decodeEvent(event), owner: {}, format: 2, exitOf() {} }),
  );
  for (const line of events.join('').trim().split('\n')) assembler.push(line);
  return calls;
}

/** Each item is `name inode role`, and is a folder's if its inode is below 1000. */
function call(name, args, exit, ...items) {
  const paths = items.map((item, index) => {
    const [path, inode, role] = item.split(' ');
    const mode = inode < 1000 ? '040755' : '0100644';
    return ['PATH', `item=${index} name="${path}" inode=${inode} dev=00:21 mode=${mode} ouid=1000 nametype=${role}`];
  });
  const fields = args.map((value, index) => `a${index}=${value.toString(16)}`).join(' ');
  const head = `arch=c000003e syscall=${CALLS[name]} success=yes exit=${exit} ${fields} items=${items.length} pid=9 ses=1`;
  return auditEvent(0, [['SYSCALL', head], ['CWD', 'cwd="/"'], ...paths, ['PROCTITLE', 'proctitle="x"']]);
}
const openFolder = (path, inode, fd) => call('open', [CWD, 0, 0], fd, `${path} ${inode} NORMAL`);
const create = (fd, name, folder, inode) =>
  call('open', [fd, 0, 0x41], 9, `/ ${folder} PARENT`, `${name} ${inode} CREATE`);
const move = (from, to, inode) =>
  call('rename', [CWD, 0, CWD], 0, '/ 1 PARENT', '/ 1 PARENT', `${from} 5555 DELETE`, `${to} ${inode} CREATE`);

function changesOf(...events) {
  const files = new FileChanges();
  return callsOf(events).flatMap((one) => files.of(one) ?? []);
}
function last(...events) {
  const change = changesOf(...events).at(-1);
  return { ...change, text: `${change.action} ${pathsOf(change)}` };
}

t.test('an open folder is followed through a rename, also when its open is stored late', async (t) => {
  const [opened, moved, made] = [openFolder('/a', 10, 3), move('/a', '/b', 10), create(3, 'f', 10, 1000)];
  t.equal(last(opened, moved, made).text, 'create /b/f');
  t.equal(last(moved, opened, made).text, 'create /b/f');
});

t.test("a descriptor's number is not believed against the folder's inode", async (t) => {
  t.equal(last(openFolder('/a', 10, 3), create(3, 'f', 11, 1000)).text, 'create ?/f');
  t.equal(last(openFolder('/b', 11, 4), openFolder('/a', 10, 3), create(3, 'f', 11, 1000)).text, 'create /b/f');
});

t.test('an inode that is used again has none of its old names', async (t) => {
  const write = call('open', [CWD, 0, 1], 3, '/new 1000 NORMAL');
  t.equal(last(create(CWD, '/old', 1, 1000), create(CWD, '/new', 1, 1000), write).aliases, undefined);
  t.strictSame(last(create(CWD, '/old', 1, 1000), write).aliases, ['/old']);
});

t.test('links that form a loop end', async (t) => {
  const link = (from, to, inode) =>
    call('symlink', [0, CWD], 0, `${to} 0 UNKNOWN`, '/ 1 PARENT', `${from} ${inode} CREATE`);
  const write = call('open', [CWD, 0, 1], 3, '/a/f 1002 NORMAL');
  t.equal(last(link('/a', 'b', 1000), link('/b', '/a', 1001), write).text, 'write /a/f');
});

t.test('a search finds the rename of a folder above, and doubts a second name of its folder', async (t) => {
  const search = (path, ...events) => {
    const searcher = new PathSearch([path]);
    return [changesOf(...events).filter((row) => searcher.accepts(row)).length, searcher.doubts(false).linked];
  };
  t.strictSame(search('/a/f', move('/a', '/b', 10)), [1, 0]);
  const [linked, direct] = [create(CWD, '/bin/x', 20, 1000), create(CWD, '/usr/bin/y', 20, 1001)];
  t.strictSame(search('/usr/bin', direct, linked), [2, 0]);
  t.strictSame(search('/usr/bin', linked, direct), [1, 1]);
  t.strictSame(search('/usr/bin', linked), [0, 1]);
});

t.test('a walk of any tree gives each path', async (t) => {
  holds(t, fc.array(fc.nat(3), { maxLength: 60, size: 'max' }), fc.boolean(), (reaches, skipsLeaves) => {
    // Each folder goes into one of the last four, so the trees are deep.
    const folders = [[]];
    for (const reach of reaches) (folders.at(-1 - reach) ?? folders[0]).push(folders[folders.push([]) - 1]);
    // As gnulib does it: a ring of four descriptors, and `..` once that is empty.
    const [events, expected, used, ring] = [[], [], new Set([0, 1, 2]), []];
    const lowest = () => [...Array(99).keys()].find((fd) => !used.has(fd));
    let [here, inodes] = [CWD, 1];
    const visit = (children, name, path, above) => {
      const [inode, fd] = [++inodes, lowest()];
      events.push(call('open', [here, 0, 0x900], fd, `${name} ${inode} NORMAL`));
      const copy = (used.add(fd), lowest());
      used.add(copy).delete(fd);
      if (ring.push(here) > 4) used.delete(ring.shift());
      here = copy;
      if (children.length > 0 || !skipsLeaves) {
        children.forEach((child, index) => visit(child, `d${index}`, join(path, `d${index}`), inode));
        events.push(call('chmod', [here, 0, 0], 0, `f ${1000 + inode} NORMAL`));
        expected.push(join(path, 'f'));
      }
      const back = ring.pop() ?? (above && lowest());
      if (above && !used.has(back)) events.push(call('open', [here, 0, 0x900], back, `.. ${above} NORMAL`));
      used.add(back).delete(here);
      here = back;
    };
    visit(folders[0], '/top', '/top');
    return (
      changesOf(...events)
        .map(pathsOf)
        .join() === expected.join()
    );
  });
});

t.test('an orphan goes under the one process that lacks a child, or under the ancestor of all that do', async (t) => {
  const as = (pid, ppid) => auditProcess({ ses: 1, pid, ppid });
  const fork = (pid, ppid) => as(pid, ppid).call(1, 56, 'aptl_fork', { exit: 99 });
  const run = (pid, ppid, name) => as(pid, ppid).exec(1, [name]);
  const starter = (pid, name) => [fork(2, 0), run(pid, 2, name), fork(pid, 2)];
  const events = [
    [run(2, 0, 'shell'), ...starter(10, 'a'), run(11, 1, 'of-a')],
    [...starter(20, 'b'), ...starter(30, 'c'), run(21, 1, 'of-b'), run(31, 1, 'of-c')],
    [...starter(40, 'd'), run(41, 1, 'of-d')],
  ];
  const processes = new Processes();
  const programs = callsOf(events.flat()).flatMap((one) => (processes.see(one), processes.started ?? []));
  t.strictSame(
    programs.filter(({ orphan }) => orphan).map(({ actor, parent }) => `${actor.command.argv} ${parent.command.argv}`),
    ['of-a a', 'of-b shell', 'of-c shell', 'of-d d'],
  );
});
