import { isDeepStrictEqual } from 'node:util';
import { Command } from 'commander';
import fc from 'fast-check';
import t from 'tap';
import { formatBytes, formatDuration, formatTime } from '../../sidecar/base/amounts.js';
import { formatIPv6 } from '../../sidecar/formats/address.js';
import { parseDuration, parseDurationOrSeconds } from '../../sidecar/options/duration.js';
import { parseHost, parseHosts } from '../../sidecar/options/hosts.js';
import { parseFactor, wholeNumber, wholeNumbers } from '../../sidecar/options/numbers.js';
import { forListOption, forOption } from '../../sidecar/options/parser.js';
import { parsePorts } from '../../sidecar/options/ports.js';
import { parseSettings } from '../../sidecar/options/settings.js';
import { parseSize } from '../../sidecar/options/size.js';
import { parseTime, parseTimeInSession } from '../../sidecar/options/time.js';
import { choiceOf, listOf, parseBoolean } from '../../sidecar/options/words.js';
import { holds } from '../fixtures/property.js';

// No answer may depend on the reader's zone.
process.env.TZ = 'Asia/Kathmandu';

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

t.test('settings take any letter case, fractions and a byte order mark', async (t) => {
  const given = {
    BUDGET: '1.5GB',
    LOG_LEVEL: 'INFO',
    REQUIRE: 'Audit, packets,audit',
    PROFILE: '\ufeffStandard\r',
    KERNEL: 'No',
    EXPOSURES: 'cap_sys_admin',
  };
  const env = Object.fromEntries(Object.entries(given).map(([name, value]) => [`APTL_CAPTURE_${name}`, value]));
  t.hasStrict(parseSettings(env), {
    budget: 1.5e9,
    logLevel: 'info',
    require: ['audit', 'packets'],
    profile: 'standard',
    kernel: false,
    exposures: ['SYS_ADMIN'],
  });
});

/** Each text gives its value, also with space and a byte order mark around it, or is refused as a pattern says. */
function reads(t, parse, cases) {
  for (const [text, wanted] of Object.entries(cases)) {
    if (wanted instanceof RegExp) t.throws(() => parse(text), { code: /^BAD_/, message: wanted }, text);
    else t.strictSame([parse(text), parse(`\ufeff ${text}\r\n`)], [wanted, wanted], text);
  }
}

t.test('durations', async (t) => {
  reads(t, parseDuration, {
    '90s': 90_000,
    '1h30m': 5_400_000,
    '1.5 H': 5_400_000,
    '2 min 3 s': 123_000,
    '1 hour and 5 minutes': 3_900_000,
    '30 days': 30 * 86_400_000,
    '1,000ms': 1000,
    5: /no unit/,
    '1,5h': /comma/,
    '1 month': /unknown unit month/,
    '1h30': /not a duration/,
    '-1h': /not a duration/,
    '': /not a duration/,
    [`${'9'.repeat(20)}d`]: /too long/,
  });
  reads(t, parseDurationOrSeconds, { 0.5: 500, '2m': 120_000 });
  // A duration is printed to the nearest millisecond, tenth of a second, second or minute.
  const step = (ms) => (ms < 1000 ? 1 : ms < 59_950 ? 100 : ms < 3_599_500 ? 1000 : 60_000);
  const lengths = fc.oneof(fc.nat(2000), fc.nat(70_000), fc.nat(4e6), fc.nat());
  holds(t, lengths, (ms) => Math.abs(parseDuration(formatDuration(ms)) - ms) < step(ms));
});

t.test('sizes and numbers', async (t) => {
  reads(t, parseSize, {
    '183.9 kB': 183_900,
    '1gib': 2 ** 30,
    '1,000': 1000,
    '12 bytes': 12,
    '1,5GB': /comma/,
    '0,500GB': /comma/,
    '1.000': /no unit/,
    '99999TB': /too large/,
  });
  const sizes = fc.oneof(fc.nat(2000), fc.nat(), fc.maxSafeNat());
  holds(t, sizes, (bytes) => bytes > 9e15 || Math.abs(parseSize(formatBytes(bytes)) - bytes) <= bytes / 20);
  reads(t, parseFactor, { '2x': 2, '2 X': 2, '.5': 0.5, 0: /above 0/, '0,5': /comma/, Infinity: /above 0/ });
  reads(t, wholeNumber(1, 2000), { '1,000': 1000, 0: /out of range/, 1.5: /not a whole/, '0x10': /not a whole/ });
  reads(t, wholeNumbers(0, 2000), { '0,1000 0': [0, 1000], '1,000': /one number or two/ });
});

t.test('a time is the whole interval that it names', async (t) => {
  const lasting = (time, ms) => ({ from: Date.parse(time), to: Date.parse(time) + ms - 1 });
  const second = lasting('2027-01-02T06:46:56Z', 1000);
  const start = Date.parse('2027-01-01T23:00:00Z');
  reads(t, (text) => parseTime(text, start, start + 10 * 3_600_000), {
    '2027-01-02': lasting('2027-01-02', 86_400_000),
    '2027/1/2 UTC': lasting('2027-01-02', 86_400_000),
    '2027-01-02 06:46': lasting('2027-01-02T06:46Z', 60_000),
    '2027-01-02 06:46:56': second,
    '2027-01-02t06:46:56z': second,
    '2027-01-02 08:46:56 +0200': second,
    '2027-01-02T01:16:56-05:30': second,
    '2027-01-02 6:46:56 PM UTC+12': second,
    '06:46:56': second,
    '23:30': lasting('2027-01-01T23:30Z', 60_000),
    '2027-01-02 06:46:56.5': lasting('2027-01-02T06:46:56.5Z', 100),
    '2027-01-02 06:46:56.123999': lasting('2027-01-02T06:46:56.123Z', 1),
    '+90s': lasting('2027-01-01T23:01:30Z', 1),
    '2027-02-30': /not in the calendar/,
    '2027-01-02 24:00': /not on the clock/,
    '01/02/2027': /ambiguous/,
    '2027-01-02 06:46 CST': /zone/,
    '2027-01-02 06': /not a time/,
    '90s': /not a time/,
  });
  reads(t, parseTime, { '+90s': /no start/, '06:46': /several days/ });
  const later = lasting('2027-01-01T23:01:30Z', 1);
  reads(t, (text) => parseTimeInSession(text, start), { 90: later, '+1m30s': later, '2027-01-02 06:46:56': second });
  const times = fc.oneof(fc.integer({ min: 0, max: 4e12 }), fc.integer({ min: -8.64e15, max: 8.64e15 }));
  holds(t, times, (ms) => isDeepStrictEqual(parseTime(formatTime(ms)), { from: ms, to: ms }));
});

t.test('ports and hosts', async (t) => {
  const ports = [22, 80].map((port) => [port, port]);
  reads(t, parsePorts, {
    '22, 80': ports,
    '22 80 22': ports,
    '20 - 25': [[20, 25]],
    '25-20': /backwards/,
    65536: /up to 65535/,
    '8,080': /one number or two/,
    ssh: /not a port/,
  });
  const v4 = { kind: 'address', address: '10.0.0.2', family: 'ipv4' };
  const v6 = { kind: 'address', address: 'fd00::20', family: 'ipv6' };
  reads(t, parseHost, {
    '10.000.000.002': v4,
    '0x0A000002': v4,
    '::ffff:10.0.0.2': v4,
    '10.0.0.2:1-1000': { ...v4, ports: [[1, 1000]] },
    '10.0.0.2/255.255.255.0': { ...v4, kind: 'network', prefix: 24 },
    '::ffff:10.0.0.2/120': { ...v4, kind: 'network', prefix: 24 },
    '[fd00::20]': v6,
    'FD00:0:0::0020%eth0': v6,
    '[fd00::20]:22,80': { ...v6, ports },
    'fd00::20/64': { ...v6, kind: 'network', prefix: 64 },
    'Target.lab.:22,80': { kind: 'name', name: 'target.lab', ports },
    '010.0.0.2': /octal/,
    '10.0.0': /not a whole address/,
    '10.0.0.256': /not a whole address/,
    '10.0.0.0/33': /from 0 to 32/,
    '10.0.0.0/': /from 0 to 32/,
    'http://target/': /not a host/,
  });
  reads(t, parseHosts, { '10.0.0.2:22,80, [fd00::20]': [{ ...v4, ports }, v6], '10.0.0.2,80': /not a whole/ });
  const bytes = fc.array(fc.constantFrom(0, 0, 0, 1, 255), { minLength: 16, maxLength: 16 });
  const addresses = bytes.map((list) => formatIPv6(Buffer.from(list), 0));
  holds(t, fc.oneof(addresses, fc.ipV4()), (address) => parseHost(address).address === address);
});

t.test('a parser gives a value or a usage error, whatever the text', async (t) => {
  const pieces = fc.constantFrom(...'019.,:/-+[]% xhTZ', '::', '2027-01-02', '10.0.0.2', '06:46', 'ff');
  const parsers = fc.constantFrom(parseDuration, parseSize, parseFactor, parseTime, parsePorts, parseHosts);
  const isSound = (parse, text) => {
    try {
      return !JSON.stringify(parse(text)).includes('null');
    } catch (error) {
      return error.code.startsWith('BAD_');
    }
  };
  holds(t, parsers, fc.string({ unit: pieces, maxLength: 6 }), isSound, { numRuns: 3000 });
});

t.test("an option's error names it, and a repeated list grows", async (t) => {
  reads(t, parseBoolean, { Yes: true, OFF: false, maybe: /neither/ });
  const parse = (...args) =>
    new Command()
      .option('--kind <kinds>', '', forListOption('--kind', listOf(choiceOf(['file', 'flow'])), 'BAD_FILTER'))
      .option('--for <duration>', '', forOption('--for', parseDuration))
      .parse(args, { from: 'user' })
      .opts();
  t.strictSame(parse('--kind', 'File', '--kind', 'flow, file', '--for', '1s'), { kind: ['file', 'flow'], for: 1000 });
  t.throws(() => parse('--kind', 'x'), { code: 'BAD_FILTER', message: /^--kind "x" .* file, flow$/ });
  t.throws(() => parse('--kind', ' '), { code: 'BAD_FILTER', message: /is empty/ });
  t.throws(() => parse('--for', 'x'), { code: 'BAD_DURATION', message: /^--for "x"/ });
});
