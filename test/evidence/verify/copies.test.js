import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { failure } from '../../../sidecar/evidence/harvest/tool-errors.js';
import { summarize } from '../../../sidecar/evidence/verify/summary.js';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { Volume } from '../../fixtures/evidence.js';
import { codesOf, harvestOf, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);

async function harvested() {
  const [volume, state] = [new Volume(newDir()), newDir()];
  volume.segment('_audit/audit-1.log', 'a\n', true);
  volume.session({ session: 'a' });
  volume.session({ session: 'b', attempt: 2 });
  await harvestOf(volume.folder, { run: 'run1' }, state);
  return { volume, state, run: join(state, 'runs/run1') };
}

t.test('bytes that nothing signed are not verified', async (t) => {
  const { run } = await harvested();
  const at = (file) => join(run, 'kali-side/a', file);
  fs.rmSync(at('manifest.json'));
  fs.writeFileSync(at('events.jsonl'), fs.readFileSync(at('events.jsonl'), 'utf8').match(/.*\n/)[0]);
  fs.writeFileSync(at('pty/typescript'), 'forged');
  const bytes = ['pty/typescript', 'pty/timing', 'pcap/session.pcap'].reduce(
    (sum, file) => sum + fs.statSync(at(file)).size,
    0,
  );
  const result = await verifyPath(run);
  t.match(result, {
    verdict: 'incomplete',
    unverifiedBytes: bytes,
    sessions: [{ unverifiedBytes: bytes }, { unverifiedBytes: 0 }],
  });
  t.match(summarize(result), `${bytes} bytes not verified`);
  t.notMatch(summarize(result), /unaltered/i);
});

t.test("a file manager's files are a note, in any folder", async (t) => {
  const { volume, state, run } = await harvested();
  const folders = fs
    .readdirSync(state, { recursive: true })
    .map((path) => join(state, path))
    .filter((path) => fs.statSync(path).isDirectory());
  for (const folder of folders) {
    for (const name of [
      '.DS_Store',
      'Thumbs.db',
      'Desktop.ini',
      '._manifest.json',
      'audit-1.log:Zone.Identifier',
      '@eaDir/x',
    ]) {
      fs.mkdirSync(join(folder, name, '..'), { recursive: true });
      fs.writeFileSync(join(folder, name), 'x');
    }
  }
  for (const path of [state, run, join(run, 'kali-side/a')]) {
    t.match(await verifyPath(path), { verdict: 'intact', findings: { length: 1, 0: { code: 'STRAY_FILES' } } });
  }
  t.match(await harvestOf(volume.folder, { run: 'run1' }, state), { failed: false });
  fs.writeFileSync(join(run, 'kali-side/a/notes.txt'), '');
  t.same(codesOf(await verifyPath(run)), ['FILE_ADDED']);
});

t.test("a tool's own words never reach an error", async (t) => {
  const cases = {
    NO_SOURCE: 'Error from server (NotFound): pods "SECRET" not found',
    SOURCE_DENIED: 'permission denied while trying to connect to the Docker daemon socket at SECRET',
    SOURCE_UNREACHABLE: 'Cannot connect to the Docker daemon at SECRET. Is the docker daemon running?',
    SOURCE_LACKS_TAR: 'sh: 1: tar: not found SECRET',
    SOURCE_FAILED: 'SECRET',
  };
  for (const [code, stderr] of Object.entries(cases)) {
    const error = failure('the lab', ['docker', 'info'], { exitCode: 1, stderr });
    t.same([error.code, error.message.includes('SECRET')], [code, false]);
  }
});
