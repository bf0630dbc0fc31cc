import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import t from 'tap';
import { isId } from '../../sidecar/evidence/layout.js';
import { Redactor } from '../../sidecar/review/redact/redactor.js';
import { at, cli, engagement, record } from '../fixtures/engagement.js';
import { iso } from '../fixtures/evidence.js';

const dir = t.testdir();
const volume = engagement(join(dir, 'volume'));
const clock = { source: 'audit', domain: 'kernel', clock: 'CLOCK_REALTIME_COARSE', resolutionUs: 4000 };
record(volume, {
  ...{ session: `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.${'x'.repeat(200)}`, from: 20, to: 21 },
  clocks: [{ ...clock, synchronization: 'synchronized', offsetUs: -12, uncertaintyUs: null, measuredAt: iso(at(20)) }],
  seal: { clockSteps: [{ at: iso(at(20.5)), stepMs: -3000 }] },
});
const call = (seconds, more) => JSON.stringify({ time: at(seconds), tool_name: 'run', duration_ms: 1100, ...more });
const CALLS = [
  call(4, { args: { command: 'fetch' } }),
  call(9, { session_id: 'idle' }),
  call(9, { session_id: 'idle' }),
];

function harvest(name, order) {
  const run = join(dir, name, 'runs/run1');
  for (const session of order(readdirSync(join(volume.folder, 'run1'))))
    volume.copyAsMcpRed(join(dir, name), 'run1', session);
  mkdirSync(join(run, 'mcp-side'));
  writeFileSync(join(run, 'mcp-side/tool-calls.jsonl'), order(CALLS).join('\n'));
  return run;
}
const run = harvest('forwards', (list) => list);
const text = cli(['correlate', run]).stdout;
const { nodes, edges, clock_contexts: clocks, disclosures, ...rest } = JSON.parse(text);

t.test('equal evidence gives equal bytes', async (t) => {
  t.equal(text, canonicalize(JSON.parse(text)));
  t.equal(cli(['correlate', harvest('backwards', (list) => list.toReversed())]).stdout, text);
  cpSync(run, join(dir, 'renamed'), { recursive: true });
  t.equal(cli(['correlate', join(dir, 'renamed')]).stdout, text);
});

t.test("it keeps APTL's contract", async (t) => {
  t.strictSame(rest, { run_id: 'run1', schema_version: 'aptl-correlation/v1' });
  const refs = nodes.map(({ ref }) => ref);
  const clockRefs = clocks.map(({ source_id }) => source_id);
  t.equal(new Set(refs).size, refs.length);
  t.strictSame(
    [...refs, ...clockRefs, ...disclosures].filter((ref) => !isId(ref) || new Redactor().text(ref) !== ref),
    [],
  );
  const sorted = (list, ...fields) => {
    const keys = list.map((item) => fields.map((field) => item[field] ?? '').join('\0'));
    t.strictSame(keys, keys.toSorted(), `sorted by ${fields}`);
  };
  sorted(nodes, 'ref', 'ref_kind');
  sorted(edges, 'source_ref', 'target_ref', 'association_method', 'rule_id');
  sorted(clocks, 'source_kind', 'source_id', 'measurement_time');
  t.strictSame(disclosures, disclosures.toSorted());
  const comparesClocks = ({ association_method: method, rule_id: rule }) =>
    method === 'time_window_candidate' || /^(flow|pacct|tool-call|step)-/.test(rule);
  t.strictSame(
    nodes.filter(({ ref_kind }) => ref_kind === 'attempt-run'),
    [{ ref: 'run1', ref_kind: 'attempt-run' }],
  );
  const valid = (edge) =>
    refs.includes(edge.source_ref) &&
    refs.includes(edge.target_ref) &&
    (edge.association_method === 'declared_rule') === (edge.rule_id !== null) &&
    comparesClocks(edge) === clockRefs.includes(edge.clock_context_ref) &&
    edge.disclosure_refs.every((ref) => disclosures.includes(ref));
  t.strictSame(
    edges.filter((edge) => !valid(edge)),
    [],
  );
});

t.test('each link is as strong as its evidence', async (t) => {
  const methodsOf = (prefix) =>
    edges
      .filter(({ source_ref, target_ref }) => source_ref.startsWith(prefix) && !/^(flow|step|http)-/.test(target_ref))
      .map((edge) => edge.rule_id ?? edge.association_method);
  t.strictSame(methodsOf('flow-'), [
    'flow-from-only-socket',
    'flow-matches-connect',
    'flow-matches-accept',
    'flow-matches-connect',
  ]);
  t.strictSame(methodsOf('call-'), ['tool-call-matches-command', 'explicit_identifier', 'explicit_identifier']);
  t.strictSame(methodsOf('pacct-'), Array(3).fill('pacct-pid-and-start'));
  t.strictSame(methodsOf('gap-'), Array(2).fill('gap_or_unknown'));
  t.strictSame([...new Set([...methodsOf('audit-'), ...methodsOf('capture-')])].sort(), [
    'audit-process-ancestry',
    'explicit_identifier',
  ]);
  t.hasStrict(clocks[0], {
    source_kind: 'audit',
    measured_offset: '-12us',
    uncertainty: null,
    clock_source: 'CLOCK_REALTIME_COARSE; resolution 4000us',
  });
  for (const id of ['clock-step', 'gap.kernel-drop', 'outlived-session', 'observer-effect.login-uid'])
    t.ok(disclosures.includes(id), id);
});

t.test('a tool call leads to its step, its execs, and their files and flows', async (t) => {
  const from = (refs) =>
    edges.filter(({ source_ref }) => refs.includes(source_ref)).map(({ target_ref }) => target_ref);
  const only = (refs, prefix) => refs.filter((ref) => ref.startsWith(prefix));
  const steps = only(
    from(
      only(
        nodes.map(({ ref }) => ref),
        'call-',
      ),
    ),
    'step-',
  );
  const execs = only(from(steps), 'audit-');
  const rows = cli(['timeline', run, '--json']).stdout.trim().split('\n').map(JSON.parse);
  const texts = (refs, ...kinds) =>
    rows.flatMap(({ ref, kind, text }) => (refs.includes(ref) && kinds.includes(kind) ? text : []));
  t.equal(steps.length, 1);
  t.match(texts(execs, 'command'), [/^curl/, 'python3 job.py']);
  t.match(texts(from(execs), 'file', 'flow'), [/^tcp .*:80, /, 'create /tmp/loot', /^tcp .*:22, /]);
});

t.test('it takes a run with no MCP-side files, and refuses what is not a run', async (t) => {
  t.equal(JSON.parse(cli(['correlate', join(volume.folder, 'run1')]).stdout).nodes.length, nodes.length - CALLS.length);
  t.match(cli(['correlate', join(volume.folder, 'run1/web')]), { status: 2, stderr: 'NOT_A_RUN' });
});
