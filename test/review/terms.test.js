import { join } from 'node:path';
import t from 'tap';
import { cli, engagement, record } from '../fixtures/engagement.js';

t.test('the projection discloses who else read the records, and on what terms they were made', async (t) => {
  const volume = engagement(join(t.testdir(), 'volume'));
  const terms = () =>
    JSON.parse(cli(['correlate', join(volume.folder, 'run1')]).stdout).disclosures.filter((name) =>
      /^(audit-reader|exposed|closed)/.test(name),
    );
  t.strictSame(terms(), []);
  const opening = {
    auditReaders: ['journald', 'auditd plugin audisp-remote', 'a/b'],
    exposed: { by: ['SYS_PTRACE'], voids: [] },
    closeOnExit: true,
  };
  record(volume, { session: 'told', from: 20, to: 21, ...opening });
  t.strictSame(terms(), [
    'audit-reader.auditd-plugin-audisp-remote',
    'audit-reader.journald',
    'audit-reader.other',
    'closed-on-exit',
    'exposed.sys_ptrace',
  ]);
});
