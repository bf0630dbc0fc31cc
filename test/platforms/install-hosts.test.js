// `make demo` on hosts unlike CI's, each a clean root.
import { join } from 'node:path';
import t from 'tap';
import { PACKAGE_FOLDER } from '../../sidecar/labs/local/package.js';
import { needs, run } from '../fixtures/lab.js';

// Ubuntu 22.04 has Debian 11's keys and no later ones.
const OLD_KEYRING = `cd /usr/share/keyrings
  rm -f *bookworm* *trixie* /etc/apt/trusted.gpg.d/*bookworm* /etc/apt/trusted.gpg.d/*trixie*
  cat debian-archive-bullseye-*.gpg >debian-archive-keyring.gpg`;
const withPackage = (name) =>
  `apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends ${name} >/dev/null`;

const HOSTS = {
  'an old keyring, and no mmdebstrap': ['bullseye', OLD_KEYRING, /fetching mmdebstrap[^]*fetching Debian 13's keys/],
  'an old keyring, and an old mmdebstrap': [
    'bullseye',
    `${withPackage('mmdebstrap')}\n${OLD_KEYRING}`,
    /fetching Debian 13's keys/,
  ],
  'Debian 13': ['trixie', 'true', /fetching mmdebstrap/],
  'glibc 2.42 or later': ['sid', 'ldd --version', /GLIBC 2\.(4[2-9]|[5-9])/],
};

for (const [title, [suite, setup, expected]] of Object.entries(HOSTS)) {
  t.test(title, { ...needs('lab', 'apt-get', 'git'), timeout: 900_000 }, async (t) => {
    const { exitCode, all } = await run(join(PACKAGE_FOLDER, 'scripts/clean-demo.sh'), [suite, setup], { all: true });
    if (all.includes(`/${suite}/InRelease is expired`))
      return t.pass(title, { skip: `the mirror's ${suite} has expired` });
    t.equal(exitCode, 0, 'the demo runs and verifies', { output: all.slice(-3000) });
    t.match(all, expected);
  });
}
