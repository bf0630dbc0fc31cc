import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { authorizedKeys, readAuthorizedKeys } from '../../kali/service/key-files.js';
import { needs, run, runCli } from '../fixtures/lab.js';
import { holds } from '../fixtures/property.js';

t.test('authorized_keys', needs('ssh-keygen'), async (t) => {
  const dir = t.testdir({ lab: { login: {} } });
  const make = async (type) => {
    await run('ssh-keygen', ['-q', '-t', type, '-N', '', '-C', 'Zoë at home', '-f', join(dir, type)]);
    return readFileSync(join(dir, `${type}.pub`), 'utf8');
  };
  const [key, ...others] = await Promise.all(['ed25519', 'ecdsa', 'rsa'].map(make));
  const path = join(dir, 'lab/login/authorized_keys');
  const read = (content) => (writeFileSync(path, content), readAuthorizedKeys(path));

  await t.test('reads the same however an editor saved it', async (t) => {
    for (const clean of [key, ...others, `from="10.0.0.1",no-pty ${key}`, `# mine\n${key}${others[0]}`]) {
      const saved = [`\ufeff${clean}`, clean.replaceAll('\n', '\r\n'), clean.trimEnd(), `  ${clean}\n\n`];
      t.strictSame(saved.map(read), Array(saved.length).fill(clean));
    }
    t.equal(read(`${key}\ufeff${others[0]}`), key + others[0], 'two such files, joined');
  });

  await t.test('with no usable key is an error that names the cause', async (t) => {
    const rfc4716 = (await run('ssh-keygen', ['-e', '-f', join(dir, 'ed25519.pub')])).stdout;
    for (const [content, cause] of [
      ['', /empty/],
      [`# ${key}`, /all comments/],
      [Buffer.from(`\ufeff${key}`, 'utf16le'), /UTF-16/],
      [readFileSync(join(dir, 'ed25519')), /private key/],
      [rfc4716, /ssh-keygen -i/],
      [`${key.slice(0, 60)}\n${key.slice(60)}`, /no line is a whole public key/],
    ]) {
      t.throws(() => read(content), { code: 'NO_USABLE_KEY', message: cause });
    }
    t.throws(() => readAuthorizedKeys(dir), { code: 'BAD_KEY_FILE', message: /is a folder/ });
    t.match(await runCli(['lab-keys', join(dir, 'lab')]), { exitCode: 1, stderr: /authorized_keys has no usable key/ });
  });

  await t.test("with a BOM and CRLF gives sshd the lab's key and the user's", async (t) => {
    writeFileSync(path, `\ufeff${key.replace('\n', '\r\n')}`);
    await runCli(['lab-keys', join(dir, 'lab')]);
    const { stdout } = await run('ssh-keygen', ['-l', '-f', join(dir, 'lab/kali/authorized_keys')]);
    t.equal(stdout.trim().split('\n').length, 2);
  });

  await t.test('that is cut anywhere in its key is refused', async (t) => {
    const whole = key.split(' ').slice(0, 2).join(' ');
    holds(t, fc.nat(whole.length - 2), (length) => {
      try {
        return !authorizedKeys(whole.slice(0, length), 'file');
      } catch ({ code }) {
        return code === 'NO_USABLE_KEY';
      }
    });
  });
});
