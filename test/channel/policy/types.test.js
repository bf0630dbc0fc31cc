import { fileURLToPath } from 'node:url';
import t from 'tap';
import ts from 'typescript';

const MODES = fileURLToPath(new URL('../../../sidecar/channel/policy/modes.js', import.meta.url));
const PRELUDE = `import { defaultMode, grantObserve, judge, resolveMode, type DefaultMode, type Verdict } from '${MODES}';`;
const ALLOWED = `judge(['audit'], resolveMode(defaultMode(grantObserve([])), undefined, 0));`;
const SHORTCUTS = [
  `const mode: DefaultMode = { mode: 'observe' };`,
  `defaultMode({});`,
  `resolveMode({ mode: 'observe' }, undefined, 0);`,
  `resolveMode(defaultMode(), { mode: 'observe', expiresAtMs: null }, 0);`,
  `judge(['audit'], { mode: 'observe' });`,
  `judge(['audit'], defaultMode(grantObserve([])));`,
  `const verdict: Verdict<string> = { runs: true };`,
  `judge(['audit'], resolveMode(defaultMode(), undefined, 0)).runs = true;`,
  `defaultMode().mode = 'observe';`,
];

t.test('the way through the gate and the resolver type-checks, and no shortcut does', async (t) => {
  const file = `${t.testdir({ 'uses.mts': [PRELUDE, ALLOWED, ...SHORTCUTS].join('\n') })}/uses.mts`;
  const program = ts.createProgram([file], {
    strict: true,
    noEmit: true,
    module: ts.ModuleKind.NodeNext,
    skipLibCheck: true,
  });
  const source = program.getSourceFile(file);
  const lines = program
    .getSemanticDiagnostics(source)
    .map(({ start }) => source.getLineAndCharacterOfPosition(start).line);
  t.strictSame(
    lines,
    SHORTCUTS.map((_, index) => index + 2),
  );
});
