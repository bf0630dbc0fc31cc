import fc from 'fast-check';
import t from 'tap';
import { keywordsInTheWay } from '../../kali/install/sshd-files.js';
import { parseDirective, parseSshdSettings } from '../../kali/install/sshd-settings.js';
import { holds } from '../fixtures/property.js';

const PRINTED = `Port 22
PerSourcePenalties crash:90 authfail:5
ForceCommand exec /opt/aptl-capture/bin/wrapper
PermitUserRC no
PermitUserEnvironment no
DisableForwarding yes
AcceptEnv APTL_SESSION_ID
AcceptEnv APTL_RUN_ID
`;

t.test('`sshd -T` reads the same in the spelling of OpenSSH 10.4, and in that of those before it', async (t) => {
  const settings = parseSshdSettings(PRINTED);
  t.strictSame(settings, parseSshdSettings(PRINTED.replace(/^\w+/gm, (keyword) => keyword.toLowerCase())));
  t.ok(settings.has('persourcepenalties'));
  t.strictSame(keywordsInTheWay(settings, false), []);
});

t.test('each setting that leads around the wrapper is named', async (t) => {
  const inTheWay = (from, to, forwarding = false) =>
    keywordsInTheWay(parseSshdSettings(PRINTED.replace(from, to)), forwarding);
  t.strictSame(inTheWay('exec /opt', '/opt'), ['ForceCommand']);
  t.strictSame(inTheWay('APTL_RUN_ID', 'APTL_*'), ['AcceptEnv']);
  t.strictSame(inTheWay('RC no', 'RC yes'), ['PermitUserRC']);
  t.strictSame(inTheWay('Environment no', 'Environment LD_*'), ['PermitUserEnvironment']);
  t.strictSame(inTheWay('Forwarding yes', 'Forwarding no'), ['DisableForwarding']);
  t.strictSame(inTheWay('Forwarding yes', 'Forwarding no', true), []);
});

t.test('a directive is the same however it is spaced and cased, and a comment is none', async (t) => {
  const space = fc.stringMatching(/^[ \t]{0,3}$/);
  const separator = fc.constantFrom(' ', '\t', '=', ' = ', '  ');
  const [keyword, value] = [
    fc.stringMatching(/^[A-Za-z][A-Za-z0-9]{0,20}$/),
    fc.stringMatching(/^[/\w][ =#\w]{0,20}\w$/),
  ];
  holds(t, space, keyword, separator, value, fc.constantFrom('', '\r', ' '), (before, keyword, between, value, end) => {
    const line = before + keyword + between + value + end;
    const parsed = parseDirective(line);
    return parsed.keyword === keyword.toLowerCase() && parsed.value === value && !parseDirective(`${before}#${line}`);
  });
});
