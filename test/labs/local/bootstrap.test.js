import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { PACKAGE_FOLDER } from '../../../sidecar/labs/local/package.js';
import { ensureRoot } from '../../../sidecar/labs/local/root.js';
import { CLI, needs, run } from '../../fixtures/lab.js';

/** Starts the lab with an empty cache, after `prepare` has run in mount and network namespaces of its own. */
async function failureAfter(t, prepare, start = '') {
  const cache = t.testdir({ bin: {}, 'apt.conf': 'Acquire::Retries "0";\n' });
  const script = `${prepare}\nunset NODE_OPTIONS; exec ${start} "$@" lab --no-witness true`;
  const env = { APTL_LAB_CACHE: cache, APT_CONFIG: `${cache}/apt.conf`, PATH: `${cache}/bin:${process.env.PATH}` };
  const { exitCode, stderr } = await run(
    'unshare',
    ['--mount', '--net', 'sh', '-ec', script, 'sh', process.execPath, CLI],
    { env },
  );
  t.equal(exitCode, 1);
  return stderr.trimEnd().split('\n').at(-1);
}

const printing = (text) =>
  `printf '#!/bin/sh\\ncat <<END; exit 1\\n%s\\nEND\\n' "${text}" | install /dev/stdin "$APTL_LAB_CACHE/bin/mmdebstrap"`;

const CAUSES = {
  LAB_NO_MIRROR: [printing('E: Failed to fetch http://mirror/dists/trixie/InRelease  Temporary failure resolving')],
  LAB_NO_MMDEBSTRAP: ['for file in $(which -a mmdebstrap); do mount --bind /dev/null "$file"; done'],
  LAB_CACHE_NOEXEC: ['mount -t tmpfs -o noexec none "$APTL_LAB_CACHE"'],
  LAB_DISK_FULL: [printing('E: Failed to fetch http://mirror/a.deb  write (28: No space left on device)')],
  LAB_CLOCK: [printing('E: Release file for http://mirror/dists/trixie/InRelease is not valid yet')],
  LAB_UNTRUSTED_MIRROR: [printing("E: The repository 'http://mirror trixie InRelease' is not signed.")],
  LAB_NO_NAMESPACES: ['', 'setpriv --bounding-set=-sys_admin'],
};
for (const [code, [prepare, start]] of Object.entries(CAUSES)) {
  t.test(code, needs('lab', 'setpriv'), async (t) => t.match(await failureAfter(t, prepare, start), `[${code}]`));
}

t.test('a failure of another kind gives its first error, and blames nothing else', needs('lab'), async (t) => {
  const message = await failureAfter(t, printing('E: perl is too old\nE: mmdebstrap failed to run'));
  t.match(message, /perl is too old.*\[LAB_BUILD_FAILED\]/);
  t.notMatch(message, /disk|mirror/);
});

t.test("on a host with an old keyring, only Debian's own keys are taken from the mirror", needs('lab'), async (t) => {
  const genuine = join(await ensureRoot(), 'usr/share/keyrings');
  async function trustFrom(t, tamper) {
    const scratch = t.testdir({ keys: {}, mirror: {}, package: { DEBIAN: {} }, root: { etc: { apt: {} } } });
    const at = (path) => join(scratch, path);
    cpSync(genuine, at('package/usr/share/keyrings'), { recursive: true, dereference: true });
    tamper(at('package/usr/share/keyrings'));
    const control = 'Package: debian-archive-keyring\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n';
    writeFileSync(at('package/DEBIAN/control'), control);
    await run('dpkg-deb', ['--build', at('package'), at('mirror/k.deb')], { reject: true });
    writeFileSync(
      at('mirror/Packages'),
      `${control}Filename: k.deb\nSize: ${readFileSync(at('mirror/k.deb')).length}\nSHA256: ${(await run('sha256sum', [at('mirror/k.deb')])).stdout.slice(0, 64)}\n`,
    );
    writeFileSync(at('root/etc/apt/sources.list'), `deb [signed-by=/old.gpg] copy:${at('mirror')} ./\n`);
    mkdirSync(at('root/var/lib/dpkg'), { recursive: true });
    writeFileSync(at('apt.conf'), `Dir "${at('root')}";\n`);
    const script = 'mount -t tmpfs none /usr/share/keyrings && sh "$0" "$1"';
    const env = { SCRATCH: scratch, MMDEBSTRAP_APT_CONFIG: at('apt.conf') };
    const result = await run(
      'unshare',
      ['--mount', '--net', 'sh', '-c', script, join(PACKAGE_FOLDER, 'sidecar/labs/local/trust.sh'), at('root')],
      { env },
    );
    return { ...result, keys: readdirSync(at('keys')), sources: readFileSync(at('root/etc/apt/sources.list'), 'utf8') };
  }
  await t.test('the real ones', async (t) => {
    t.match(await trustFrom(t, () => {}), { exitCode: 0, keys: { length: 3 }, sources: /^deb copy:/ });
  });
  await t.test('one with another key added', async (t) => {
    const addKey = (folder) => {
      const other = readFileSync(join(folder, 'debian-archive-bookworm-stable.gpg'));
      for (const suffix of ['gpg', 'pgp'])
        writeFileSync(join(folder, `debian-archive-trixie-stable.${suffix}`), other, { flag: 'a' });
    };
    t.match(await trustFrom(t, addKey), { exitCode: 1, stderr: /lacks the keys of Debian 13/ });
  });
});
