import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import t from 'tap';
import ts from 'typescript';
import { decide, MAX_OBSERVE_MS } from '../../../sidecar/channel/policy/decision.js';
import { defaultModeOf } from '../../../sidecar/channel/policy/gate.js';
import { decideWhileAway, readTerms, runKey } from '../../../sidecar/channel/policy/published.js';
import { holds } from '../../fixtures/property.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const POLICY = join(ROOT, 'sidecar/channel/policy');
const ALLOWED = [
  `import * as gate from '${POLICY}/gate.js';`,
  `import * as policy from '${POLICY}/decision.js';`,
  `const { decide, Override } = policy;`,
  `const standard = gate.defaultModeOf('standard');`,
  `const denied = decide(['audit'], standard, Override.enforce());`,
  `decide(['audit'], gate.defaultModeOf('personal-observe'), Override.observeUntil(0));`,
];
const SHORTCUTS = [
  `gate.grantObserve([]);`,
  `gate.OBSERVE_GRANT;`,
  `gate.defaultModeOf('personal-observe', {});`,
  `new gate.DefaultMode('observe');`,
  `standard.mode = 'observe';`,
  `decide(['audit'], { mode: 'observe' }, undefined);`,
  `decide(['audit'], { ...standard, mode: 'observe' }, undefined);`,
  `decide(['audit'], Override.observeUntil(0), undefined);`,
  `decide(['audit'], standard, { mode: 'observe', expiresAtMs: null, isInForce: true });`,
  `decide(['audit'], standard, new Override('observe', null));`,
  `class Lasting extends Override {}`,
  `new policy.Decision();`,
  `const made: policy.Decision = { runs: true };`,
  `const copied: policy.Decision = { ...denied, runs: true };`,
  `denied.runs = true;`,
];

for (const sign of ['KUBERNETES_SERVICE_HOST', 'APTL_CAPTURE_MANAGED']) delete process.env[sign];

t.test('the way through the gate type-checks, and no shortcut does', async (t) => {
  const file = `${t.testdir({ 'uses.mts': [...ALLOWED, ...SHORTCUTS].join('\n') })}/uses.mts`;
  // The sources' own imports are left unread, which spares the time to load zod's types and Node's.
  const files = [file, ...['gate', 'decision'].map((name) => `${POLICY}/${name}.ts`)];
  const options = { strict: true, noResolve: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es5.d.ts'], types: [] };
  const program = ts.createProgram(files, options);
  const source = program.getSourceFile(file);
  const refused = program
    .getSemanticDiagnostics(source)
    .map(({ start }) => source.text.split('\n')[source.getLineAndCharacterOfPosition(start).line]);
  t.strictSame(refused, SHORTCUTS);
});

t.test('no source casts to a type of policy', async (t) => {
  const CAST = /\bas (\w+\.)?(DefaultMode|Override|Decision|PublishedLab)\b/;
  t.match('JSON.parse(text) as PublishedLab', CAST);
  const sources = ['sidecar', 'kali'].flatMap((top) =>
    readdirSync(join(ROOT, top), { recursive: true }).flatMap((file) => (file.endsWith('.ts') ? join(top, file) : [])),
  );
  t.strictSame(
    sources.filter((file) => CAST.test(readFileSync(join(ROOT, file), 'utf8'))),
    [],
  );
});

t.test('what gets past the types is enforced', async (t) => {
  const [standard, granted] = ['standard', 'personal-observe'].map(defaultModeOf);
  t.equal(decide(['audit'], granted).runs, true);
  for (const forged of [JSON.parse(JSON.stringify(granted)), new granted.constructor('observe')])
    t.equal(decide(['audit'], forged).runs, false);
  t.equal(decide(['audit'], standard, { mode: 'observe', expiresAtMs: null, isInForce: true }).runs, false);
  t.throws(() => Object.assign(standard, { mode: 'observe' }), TypeError);
  t.throws(() => Object.assign(decide(['audit'], standard), { runs: true }), TypeError);
});

t.test('the wrapper checks what was published', async (t) => {
  const folder = t.testdir();
  const socket = join(folder, 'capture.sock');
  const lab = { loginUid: 2e9, require: ['audit'], defaultMode: { mode: 'enforce' }, overrides: {} };
  const modeFrom = (text) => {
    writeFileSync(join(folder, 'lab.json'), text);
    return decideWhileAway(socket, 'run')?.denial.mode;
  };
  const modeWith = (changes) => modeFrom(JSON.stringify({ ...lab, ...changes }));
  const observed = { defaultMode: { mode: 'observe' } };
  const until = (expiresAtMs) => ({ overrides: { [runKey('run')]: { mode: 'observe', expiresAtMs } } });
  const soon = Date.now() + 3_600_000;

  t.strictSame([{}, observed, until(soon), until(1)].map(modeWith), ['enforce', 'observe', 'observe', 'enforce']);
  t.strictSame(readTerms(socket), { loginUid: 2e9, closeOnExit: false });
  const odd = [until(null), until(String(soon)), until(soon + MAX_OBSERVE_MS), { overrides: null }, { overrides: [] }];
  for (const changes of odd) t.equal(modeWith({ ...observed, ...changes }), 'enforce', JSON.stringify(changes));
  t.equal(modeWith({ require: ['unknown'] }), 'enforce');
  for (const text of ['', '{"require":', 'null', '[]', '{"require":{"length":1},"loginUid":"0"}'])
    t.strictSame([modeFrom(text), readTerms(socket)], [undefined, undefined], text);
  holds(
    t,
    fc.jsonValue(),
    fc.jsonValue(),
    (defaultMode, overrides) => {
      return modeWith({ defaultMode, overrides }) === 'enforce' && !modeWith({ defaultMode, overrides, require: [] });
    },
    { numRuns: 50 },
  );

  process.env.APTL_CAPTURE_MANAGED = '1';
  t.equal(modeWith(observed), 'enforce', 'the file does not get around the gate');
});
