import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { summarize } from '../../../sidecar/evidence/verify/summary.js';
import { BOOT_ID, Volume } from '../../fixtures/evidence.js';
import { releasedEvidence } from '../../fixtures/released.js';
import { boot, codesOf, harvestOf, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);
const verdicts = ({ sessions }) => sessions.map(({ label, verdict }) => `${label} ${verdict}`);

for (const name of ['small-volume', 'crashed-volume']) {
  t.test(`a sidecar with a new key continues format 1's ${name}`, async (t) => {
    const dir = newDir();
    fs.cpSync(releasedEvidence(t, `format-1/${name}`), join(dir, 'captures'), { recursive: true });
    const before = await verifyPath(join(dir, 'captures'));
    const lab = await boot(dir, { partBytes: 1 });
    lab.volume.tick();
    lab.record('new', 'a');
    await lab.volume.close('test');
    const after = await lab.verify();
    t.same(verdicts(after), [...verdicts(before), 'new/a intact']);
    t.same(new Set(codesOf(after)), new Set([...codesOf(before), 'GAP']));
    const { failed, verification } = await harvestOf(lab.root, {}, newDir());
    t.same([failed, verdicts(verification).sort()], [false, verdicts(after).sort()]);
  });
}

t.test('a session that format 1 left open is sealed under its own key, and else left', async (t) => {
  for (const [hasKey, code] of [
    [true, 'ENDED_EARLY'],
    [false, 'UNSEALED'],
  ]) {
    const dir = newDir();
    const old = new Volume(join(dir, 'captures'));
    old.journal({ type: 'boot', format: 1, version: '0', bootId: BOOT_ID, publicKey: old.publicKey });
    old.session({ format: 1, seal: false });
    fs.mkdirSync(join(dir, 'state'));
    if (hasKey) fs.writeFileSync(join(dir, 'state/signing-key.pem'), old.key.export({ type: 'pkcs8', format: 'pem' }));
    const lab = await boot(dir);
    await lab.volume.close('test');
    t.same(new Set(codesOf(await lab.verify())), new Set([code, 'GAP']));
  }
});

t.test('a later format is not confirmed', async (t) => {
  const dir = newDir();
  const volume = new Volume(join(dir, 'captures'));
  volume.session({ session: 'known' });
  volume.journal({ type: 'boot', format: 3, version: '9', bootId: BOOT_ID, publicKey: volume.publicKey });
  volume.journal({ type: 'unheard-of' });
  volume.session({ session: 'sealed', files: { 'new/file': 'x' }, seal: { format: 3 } });
  volume.session({ session: 'open', format: 3, files: { 'new/file': 'x' }, seal: false }).event({ type: 'unheard-of' });
  const { verification, failed } = await harvestOf(volume.folder, {}, newDir());
  t.equal(failed, false);
  for (const result of [verification, await verifyPath(volume.folder)]) {
    t.same(codesOf(result), Array(3).fill('NEWER_FORMAT'));
    t.match(summarize(result), /^Not confirmed/m);
  }
  await t.rejects(boot(dir), { code: 'NEWER_FORMAT' });
});

t.test('a kill between a pending manifest and its close leaves an interrupted session', async (t) => {
  const dir = newDir();
  const old = new Volume(join(dir, 'captures'));
  old.journal({ type: 'boot', format: 2, version: '0', bootId: BOOT_ID, publicKey: old.publicKey });
  old.session({ run: 'run', session: 'cut', seal: false });
  fs.writeFileSync(join(dir, 'captures/run/cut/manifest.json.part'), '{}');
  fs.mkdirSync(join(dir, 'state'));
  fs.writeFileSync(join(dir, 'state/signing-key.pem'), old.key.export({ type: 'pkcs8', format: 'pem' }));
  const lab = await boot(dir);
  await lab.volume.close('test');
  t.same(new Set(codesOf(await lab.verify())), new Set(['ENDED_EARLY', 'GAP']));
});
