import fc from 'fast-check';
import t from 'tap';
import { parseDuration } from '../../sidecar/options/duration.js';
import { parseSettings } from '../../sidecar/options/settings.js';
import { holds } from '../fixtures/property.js';

t.test('by default nothing is required, and an empty variable is unset', async (t) => {
  t.match(parseSettings({ APTL_CAPTURE_ROOT: '' }), {
    root: '/var/log/aptl/captures',
    require: { length: 0 },
    terminalLimit: 2 ** 30,
    allowForwarding: false,
  });
});

t.test('sizes and lists are read as people write them', async (t) => {
  const sizes = ['4096', '100MB', '2 GiB', '1k'].map(
    (size) => parseSettings({ APTL_CAPTURE_TERMINAL_LIMIT: size }).terminalLimit,
  );
  t.strictSame(sizes, [4096, 1e8, 2 ** 31, 1000]);
  t.strictSame(parseSettings({ APTL_CAPTURE_ALLOWED_UIDS: '0, 1000,' }).allowedUids, [0, 1000]);
});

t.test('a bad setting is named', async (t) => {
  const bad = {
    ROOT: 'relative',
    SOCKET: `/${'x'.repeat(107)}`,
    ALLOWED_UIDS: 'kali',
    SSH_PORT: '0',
    BUDGET: '1.5x',
    ALLOW_FORWARDING: 'maybe',
  };
  for (const [name, value] of Object.entries(bad)) {
    t.throws(() => parseSettings({ [`APTL_CAPTURE_${name}`]: value }), {
      code: 'BAD_SETTING',
      message: new RegExp(`^APTL_CAPTURE_${name}=`),
    });
  }
});

t.test('a duration is the sum of its parts, and nothing else is one', async (t) => {
  holds(
    t,
    fc.nat(999),
    fc.nat(999),
    fc.nat(999),
    (h, m, ms) => parseDuration(`${h}h${m}m${ms}ms`) === h * 3_600_000 + m * 60_000 + ms,
  );
  for (const text of ['', '5', '-1h', '1h 5m', '1y', 'h'])
    t.throws(() => parseDuration(text), { code: 'BAD_DURATION' });
});
