// The PATH items here follow those that Linux 6.1 logs on overlayfs, where 00:21 is the overlay and fe:00 its disk.
import t from 'tap';
import { EventAssembler } from '../../../../sidecar/formats/audit/assemble.js';
import { pathItemsOf } from '../../../../sidecar/formats/audit/fields.js';
import { auditEvent } from '../../../fixtures/kernel-records.js';

const [RMDIR, UNLINKAT, RENAMEAT2] = [84, 263, 316];
const CWD = 'ffffff9c';
const OVERLAY_ITEMS = ['(null) 8 fe:00 PARENT', '(null) 9 fe:00 DELETE'];

/** Each item is `name inode device role`. */
function pathsOf(call, [a0, a2], items) {
  const paths = [...items, ...OVERLAY_ITEMS].map((item, index) => {
    const [name, inode, dev, role] = item.split(' ');
    return ['PATH', `item=${index} name=${name} inode=${inode} dev=${dev} nametype=${role}`];
  });
  const syscall = `arch=c000003e syscall=${call} a0=${a0} a1=0 a2=${a2} items=${paths.length}`;
  let found;
  const assembler = new EventAssembler((event) => (found = pathItemsOf(event)));
  for (const line of auditEvent(0, [['SYSCALL', syscall], ['CWD', 'cwd="/root"'], ...paths]).split('\n'))
    assembler.push(line);
  assembler.flush();
  return found.filter(({ name }) => name).map(({ path }) => path);
}

const lostIn = (inode, role) => [`(null) ${inode} 00:21 PARENT`, `(null) 9 00:21 ${role}`];

t.test('a name that the kernel left out is a question mark in its folder', async (t) => {
  const removed = (folder) => [`"${folder}" 1 00:21 PARENT`, ...lostIn(1, 'DELETE')];
  t.strictSame(pathsOf(RMDIR, [], removed('/tmp/')), ['/tmp/?']);
  t.strictSame(pathsOf(RMDIR, [], removed('../etc/')), ['/etc/?'], 'relative');
  t.strictSame(pathsOf(UNLINKAT, [CWD], removed('/root')), ['/root/?'], 'a bare name');
  t.strictSame(pathsOf(UNLINKAT, [4], removed('/root')), [undefined], 'a bare name beside a descriptor');
});

t.test('each end of a rename gets its own folder', async (t) => {
  const folders = ['"/var/" 2 00:21 PARENT', '"/tmp/" 1 00:21 PARENT'];
  const renamed = (...items) => pathsOf(RENAMEAT2, [CWD, CWD], [...folders, ...items]);
  t.strictSame(renamed(...lostIn(1, 'DELETE'), '"/var/b" 9 00:21 CREATE'), ['/tmp/?', '/var/b']);
  t.strictSame(renamed('"/tmp/a" 9 00:21 DELETE', ...lostIn(2, 'CREATE')), ['/tmp/a', '/var/?']);
  t.strictSame(renamed(...lostIn(1, 'DELETE'), ...lostIn(2, 'CREATE')), ['/tmp/?', '/var/?']);
});

t.test('the items of overlayfs stay nameless, even where an inode number repeats', async (t) => {
  t.strictSame(pathsOf(RMDIR, [], ['"/tmp/" 8 00:21 PARENT', '"/tmp/a" 9 fe:00 DELETE']), ['/tmp/a']);
});
