// The README's commands with each npm, on a Node that it supports. Both come from the npm registry.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { PACKAGE_FOLDER } from '../../sidecar/labs/local/package.js';
import { needs, run } from '../fixtures/lab.js';
import { scratchFolder } from '../fixtures/scratch.js';

const NODE_FOR_NPM = { 10: 20, 11: 22, 12: 24 };
/** Nothing of tap's, or of an npm that started it. */
const OWN_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(NODE_OPTIONS|_?TAP|npm_)/.test(name)),
);

for (const [npm, node] of Object.entries(NODE_FOR_NPM)) {
  t.test(`npm ${npm} on Node ${node}`, { ...needs('git', 'make'), timeout: 1_200_000 }, async (t) => {
    const folder = scratchFolder(t);
    const [tools, checkout, prefix] = ['tools', 'checkout', 'prefix'].map((name) => join(folder, name));
    const runtime = `node-linux-${process.arch}`;
    const PATH = [
      `${tools}/node_modules/${runtime}/bin`,
      `${tools}/node_modules/.bin`,
      `${prefix}/bin`,
      process.env.PATH,
    ].join(':');
    async function shell(t, command, { cwd = checkout, env = { PATH, npm_config_prefix: prefix, CXX: 'false' } } = {}) {
      const options = { cwd, env: { ...OWN_ENV, ...env }, extendEnv: false, all: true };
      const { exitCode, all } = await run('env', ['-u', 'NODE_OPTIONS', 'sh', '-euc', command], options);
      t.equal(exitCode, 0, command, { output: all.slice(-3000) });
      return all;
    }
    await shell(t, `npm install --prefix tools ${runtime}@${node} npm@${npm} && git clone -q "$FROM" checkout`, {
      cwd: folder,
      env: { FROM: PACKAGE_FOLDER },
    });
    t.match(await shell(t, 'node --version; npm --version'), new RegExp(`^v${node}\\..*\n${npm}\\.`));

    await shell(t, 'make build && node scripts/test/main.mjs test/labs/local/package.test.js');
    await t.test('the demo', needs('lab'), async (t) => {
      await shell(t, 'make demo && node dist/cli.js verify .aptl/demo-*/runs/demo');
    });

    for (const install of ['make install', 'npm install --global --install-links --allow-git=all "git+file://$PWD"']) {
      rmSync(prefix, { recursive: true, force: true });
      await shell(t, install);
      await t.test('what it installed records a session', needs('lab'), async (t) => {
        const session = `ssh -tt -F "$APTL_LAB_DIR/ssh_config" kali tty </dev/null && aptl-capture harvest --all --state-dir "$APTL_LAB_DIR/copy"`;
        t.match(
          await shell(t, `aptl-capture lab --no-witness sh -c '${session}'`, { cwd: folder }),
          /\/dev\/pts\/[^]*Harvested/,
        );
      });
    }
  });
}
