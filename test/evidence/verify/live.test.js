// The recorder changes its volume at each moment at which a verification can be overtaken.
import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { locate } from '../../../sidecar/evidence/locate.js';
import { Journals } from '../../../sidecar/evidence/verify/lab.js';
import { Measurer } from '../../../sidecar/evidence/verify/measure.js';
import { verifyAll } from '../../../sidecar/evidence/verify/verify.js';
import { Volume } from '../../fixtures/evidence.js';

const root = t.testdir();
let count = 0;

/** Calls `change` just before the next call of a method. */
function before(prototype, method, change) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    prototype[method] = original;
    change();
    return original.apply(this, args);
  };
}

function afterJournal(change) {
  const { read } = Journals.prototype;
  Journals.prototype.read = function (...args) {
    Journals.prototype.read = read;
    const result = read.apply(this, args);
    change();
    return result;
  };
}

const MOMENTS = {
  'once the sessions are listed': (change) => change(),
  'before the journal is read': (change) => before(Journals.prototype, 'read', change),
  'after the journal is read': afterJournal,
  'once the segments are listed': (change) => before(Measurer.prototype, 'measure', change),
};

const OLD = '_audit/audit-1.log';

function archive({ at }) {
  fs.mkdirSync(at('_archive'), { recursive: true });
  fs.renameSync(at(OLD), at('_archive/audit-1.log'));
}

const remove = (path) => fs.rmSync(path, { recursive: true });

/** Each with the findings that it must give, but for notes. */
const CHANGES = {
  'a segment is begun': [({ volume }) => volume.segment('_audit/audit-3.log', 'newest\n')],
  'a segment is archived': [archive],
  'a segment is dropped': [
    ({ volume, at }) => {
      volume.journal({ type: 'dropped', file: OLD, ...volume.digest(OLD) });
      remove(at(OLD));
    },
  ],
  'a session is recorded': [({ volume }) => volume.session({ session: 'c' })],
  'a session is pruned': [
    ({ volume, first }) => {
      volume.journal({ type: 'prune', ...first.identity });
      remove(first.folder);
    },
  ],
  'a segment is changed and archived': [
    (made) => {
      fs.writeFileSync(made.at(OLD), 'OLD\n');
      archive(made);
    },
    'FILE_CHANGED',
  ],
  'a segment is deleted': [({ at }) => remove(at(OLD)), 'FILE_MISSING'],
  'a session is deleted': [({ first }) => remove(first.folder), 'FILE_MISSING'],
  'a session is changed, and journalled as pruned': [
    ({ volume, first }) => {
      volume.journal({ type: 'prune', ...first.identity });
      first.append('pty/typescript', 'x');
    },
    'FILE_EXTENDED',
  ],
};

for (const [name, [change, ...expected]] of Object.entries(CHANGES)) {
  t.test(name, async (t) => {
    for (const [moment, schedule] of Object.entries(MOMENTS)) {
      for (const path of ['.', 'run1']) {
        const volume = new Volume(join(root, String(count++)));
        volume.segment(OLD, 'old\n', true).segment('_audit/audit-2.log', 'new\n');
        const [first] = ['a', 'b'].map((session) => volume.session({ session }));
        const at = (file) => join(volume.folder, file);
        const evidence = locate(at(path));
        let changes = 0;
        schedule(() => {
          changes++;
          change({ volume, first, at });
        });
        const { findings } = await verifyAll([evidence]);
        const codes = findings.flatMap(({ level, code }) => (level === 'note' ? [] : code));
        t.strictSame([changes, codes], [1, expected], `${path}, ${moment}`);
      }
    }
  });
}
