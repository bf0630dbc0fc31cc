import t from 'tap';
import { ensureRoot } from '../../sidecar/labs/local/root.js';
import { needs } from '../fixtures/prerequisites.js';
import { checkRecording } from './fixtures/checks.js';
import { recordHere } from './fixtures/kit.js';
import { condaSshdRoot, debianRoot } from './fixtures/roots.js';

const SERVERS = [
  { version: '9.2', from: 'Debian 12', programs: ['mmdebstrap'], root: () => debianRoot('bookworm') },
  { version: '10.0', from: 'Debian 13', programs: [], root: ensureRoot },
  // From 10.4, `sshd -T` prints its keywords in mixed case.
  { version: '10.5', from: 'conda-forge', programs: ['micromamba'], root: () => condaSshdRoot('10.5p1') },
];

for (const { version, from, programs, root } of SERVERS) {
  t.test(`OpenSSH ${version}, from ${from}`, needs('lab', 'ssh', ...programs), async (t) => {
    await checkRecording(t, await recordHere(t, { root: await root() }), { sshd: `OpenSSH_${version}` });
  });
}
