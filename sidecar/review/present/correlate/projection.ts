import serialize from 'canonicalize';
import { UsageError } from '../../../base/errors.js';
import { readAccount } from '../../../evidence/account.js';
import { isId, UNBOUND_RUN } from '../../../evidence/layout.js';
import { locate, type Evidence, type Session } from '../../../evidence/locate.js';
import { sha256 } from '../../../evidence/signature.js';
import { readActivity } from '../../analysis/activity.js';
import type { Kind, Row, Tie } from '../../analysis/row.js';
import { Sorter } from '../../analysis/sorter.js';
import { openSubject, runIdOf } from '../../model/subject.js';
import { captureRef } from '../summary.js';
import { clockRef, measuredClock, OBSERVER_EFFECTS, unmeasuredClock, type ProjectedClock } from './clocks.js';
import { termsOf } from './terms.js';

// The package's types declare an ES default export, which its CommonJS code does not have.
const canonicalize = serialize as unknown as (value: unknown) => string;

interface Node {
  ref: string;
  ref_kind: 'attempt-run' | 'action' | 'capture' | 'evidence';
}

interface Edge {
  source_ref: string;
  target_ref: string;
  association_method: Tie;
  rule_id: string | null;
  clock_context_ref: string | null;
  confidence_or_status: string;
  disclosure_refs: string[];
}

const NODE_KINDS: Partial<Record<Kind, Node['ref_kind']>> = {
  session: 'capture',
  command: 'action',
  'tool-call': 'action',
};

/** A space sorts before every character of an id, so joined fields sort as they do one by one. */
const keyOf = (fields: (string | null)[]): string => fields.map((field) => field ?? '').join(' ');

function disclosuresOf(row: Row): string[] {
  const reason = row.error !== undefined && isId(`gap.${row.error}`) ? row.error : 'other';
  return [
    row.kind === 'gap' && (reason === 'clock-step' ? reason : `gap.${reason}`),
    row.kind === 'claim' && 'workload-claim',
    row.late && 'outlived-session',
    row.incomplete && 'incomplete-event',
    (row.count ?? 1) > 1 && row.kind !== 'gap' && 'folded',
  ].filter((disclosure) => typeof disclosure === 'string');
}

class Projection {
  readonly nodes = new Sorter<Node>();
  readonly edges = new Sorter<Edge>();
  readonly clocks = new Map<string, ProjectedClock>();
  readonly disclosures = new Set(Object.values(OBSERVER_EFFECTS));
  private readonly sessions: Map<string, Session>;
  private readonly runRef: string;

  constructor(evidence: Evidence, run: string) {
    this.runRef = `run-${sha256(run).slice(0, 16)}`;
    this.addNode(this.runRef, 'attempt-run');
    this.sessions = new Map(evidence.sessions.map((session) => [session.label, session]));
    for (const session of evidence.sessions) {
      const { opening } = readAccount(session.folder);
      for (const context of opening?.clocks ?? []) this.addClock(measuredClock(context, session));
      for (const disclosure of opening ? termsOf(opening) : []) this.disclosures.add(disclosure);
    }
  }

  add(row: Row): void {
    const { ref, tie, basis = null } = row;
    const disclosures = disclosuresOf(row);
    this.addNode(ref, NODE_KINDS[row.kind] ?? 'evidence');
    const session = row.session === null ? undefined : this.sessions.get(row.session);
    if (row.kind === 'session') return this.addCapture(session!);

    if (session) {
      const edge = { source_ref: ref, target_ref: captureRef(session), disclosure_refs: disclosures };
      if (tie === 'declared_rule') this.addEdge(tie, 'matched', { ...edge, rule_id: basis });
      else this.addEdge(tie, basis ?? 'gap', edge);
    } else if (row.candidates) this.addCandidates(row, row.candidates, disclosures);
    else {
      const edge = { source_ref: ref, target_ref: this.runRef, disclosure_refs: disclosures };
      this.addEdge(tie, row.kind === 'gap' ? 'gap' : 'orphan', edge);
    }

    // Format 1 has no forks, so its tree has holes.
    if (row.parent?.ref && (session?.opening?.format ?? 1) > 1) {
      const edge = { source_ref: ref, target_ref: row.parent.ref, rule_id: 'audit-process-ancestry' };
      this.addEdge('declared_rule', 'matched', edge);
    }
    if (row.cpuMs !== undefined) {
      this.addNode(`pacct-${ref}`, 'evidence');
      const edge = { source_ref: `pacct-${ref}`, target_ref: ref, rule_id: 'pacct-pid-and-start' };
      this.addEdge('declared_rule', 'matched', edge);
    }
  }

  private addCapture(session: Session): void {
    const edge = { source_ref: captureRef(session), target_ref: this.runRef };
    const carried = session.opening && session.opening.kind !== 'unrecorded' && session.run !== UNBOUND_RUN;
    if (carried) this.addEdge('explicit_identifier', 'run-id', edge);
    else this.addEdge('gap_or_unknown', 'orphan', edge);
  }

  private addCandidates({ ref, source, basis }: Row, labels: string[], disclosures: string[]): void {
    const sessions = labels.flatMap((label) => this.sessions.get(label) ?? []);
    const disclosure_refs = sessions.length < labels.length ? [...disclosures, 'candidate-in-other-run'] : disclosures;
    for (const session of sessions) {
      const clock_context_ref = clockRef(source, session);
      if (!this.clocks.has(clock_context_ref)) this.addClock(unmeasuredClock(source, session));
      const edge = { source_ref: ref, target_ref: captureRef(session), clock_context_ref, disclosure_refs };
      this.addEdge('time_window_candidate', basis!, edge);
    }
  }

  private addClock(clock: ProjectedClock): void {
    this.clocks.set(clock.source_id, clock);
  }

  private addNode(ref: string, ref_kind: Node['ref_kind']): void {
    this.nodes.add(keyOf([ref, ref_kind]), { ref, ref_kind });
  }

  private addEdge(method: Tie, status: string, given: Pick<Edge, 'source_ref' | 'target_ref'> & Partial<Edge>): void {
    const { source_ref, target_ref, rule_id = null, clock_context_ref = null } = given;
    const disclosure_refs = (given.disclosure_refs ?? []).toSorted();
    for (const disclosure of disclosure_refs) this.disclosures.add(disclosure);
    const edge = { source_ref, target_ref, association_method: method, rule_id, clock_context_ref };
    this.edges.add(keyOf([...Object.values(edge), status, ...disclosure_refs]), {
      ...edge,
      confidence_or_status: status,
      disclosure_refs,
    });
  }
}

function* list(values: Iterable<unknown>): Generator<string> {
  let separator = '';
  yield '[';
  for (const value of values) {
    yield separator + canonicalize(value);
    separator = ',';
  }
  yield ']';
}

/** APTL's projection of one run, as the pieces of one RFC 8785 text. */
export function* correlate(path: string): Generator<string> {
  const { evidence, redactor } = openSubject(locate(path));
  if (evidence.runs.length !== 1 || evidence.layout === 'session') {
    const example = evidence.runs[0] ? `, such as ${evidence.runs[0].folder}` : '';
    throw new UsageError('NOT_A_RUN', `${path} is not one run: give a run's folder${example}`);
  }
  const id = runIdOf(evidence)!;
  const projection = new Projection(evidence, id);
  for (const row of readActivity(evidence, redactor).rows) projection.add(row);
  const clocks = [...projection.clocks.keys()].sort().map((ref) => projection.clocks.get(ref));
  const runId = isId(id) && redactor.text(id) === id ? id : `run-${sha256(id).slice(0, 16)}`;

  // The lists can outgrow memory, so the outer object is written here, with its members in RFC 8785's order.
  yield '{"clock_contexts":';
  yield* list(clocks);
  yield `,"disclosures":${canonicalize([...projection.disclosures].sort())},"edges":`;
  yield* list(projection.edges.sorted());
  yield ',"nodes":';
  yield* list(projection.nodes.sorted());
  yield `,"run_id":${canonicalize(runId)},"schema_version":"aptl-correlation/v1"}`;
}
