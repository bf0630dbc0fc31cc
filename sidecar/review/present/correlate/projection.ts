import { readAccount } from '../../../evidence/account.js';
import { isId, UNBOUND_RUN } from '../../../evidence/layout.js';
import type { Session } from '../../../evidence/locate.js';
import { sha256 } from '../../../evidence/signature.js';
import { Sorter } from '../../analysis/sorter.js';
import { gapReason } from '../../kinds/gap/sentence.js';
import type { KindName, ReviewEvent } from '../../kinds/list.js';
import { captureRef } from '../../kinds/session/find.js';
import type { Tie } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, own } from '../../redact/words.js';
import type { Review } from '../review.js';
import { clockRef, measuredClock, OBSERVER_EFFECTS, unmeasuredClock, type ProjectedClock } from './clocks.js';
import { termsOf } from './terms.js';

type NodeKind = 'attempt-run' | 'action' | 'capture' | 'evidence';
type Node = { ref: Redacted; ref_kind: Redacted };
type Edge = Record<'source_ref' | 'target_ref' | 'association_method' | 'confidence_or_status', Redacted> &
  Record<'rule_id' | 'clock_context_ref', Redacted | null> & { disclosure_refs: Redacted[] };

/** An edge before its words have been through the redactor. */
interface Link {
  from: string;
  to: string;
  rule?: string;
  clock?: string;
  disclosures?: string[];
}

/** An event of any other kind is evidence. */
const NODE_KINDS: Partial<Record<KindName, NodeKind>> = {
  session: 'capture',
  command: 'action',
  'tool-call': 'action',
};

/** A space sorts before every character of an id, so joined fields sort as they do one by one. */
const keyOf = (fields: (string | null)[]): string => fields.map((field) => field ?? '').join(' ');

export const runRefOf = (run: string): string => `run-${sha256(run).slice(0, 16)}`;

function gapDisclosure(reason: string): string {
  if (reason === 'clock-step') return reason;
  return isId(`gap.${reason}`) ? `gap.${reason}` : 'gap.other';
}

const disclosuresOf = (event: ReviewEvent): string[] =>
  [
    event.kind === 'gap' && gapDisclosure(gapReason(event.cause)),
    event.kind === 'claim' && 'workload-claim',
    event.late && 'outlived-session',
    event.altered && 'altered-evidence',
    event.server && 'under-shared-server',
    'incomplete' in event && event.incomplete && 'incomplete-event',
    'count' in event && (event.count ?? 1) > 1 && 'folded',
  ].filter((disclosure) => typeof disclosure === 'string');

/** The nodes, edges, clocks and disclosures of one run. */
export class Projection {
  readonly nodes = new Sorter<Node>();
  readonly edges = new Sorter<Edge>();
  readonly clocks = new Map<string, Record<keyof ProjectedClock, Redacted | null>>();
  readonly disclosures = new Set<Redacted>();
  private readonly runRef: string;

  constructor(
    private readonly review: Review,
    run: string,
  ) {
    this.runRef = runRefOf(run);
    this.addNode(this.runRef, 'attempt-run');
    this.disclose(Object.values(OBSERVER_EFFECTS));
    for (const session of review.subject.sessions) {
      const { opening } = readAccount(session.folder);
      for (const context of opening?.clocks ?? []) this.addClock(measuredClock(context, session));
      if (opening) this.disclose(termsOf(opening));
    }
  }

  add(event: ReviewEvent): void {
    const { ref, tie, basis, server } = event;
    const disclosures = disclosuresOf(event);
    this.addNode(ref, NODE_KINDS[event.kind] ?? 'evidence');
    const session = this.review.subject.find(event.session);
    if (event.kind === 'session') return this.addCapture(session!);

    if (session) {
      const link = { from: ref, to: captureRef(session), disclosures };
      if (tie === 'declared_rule') this.addEdge(tie, 'matched', { ...link, rule: basis });
      else this.addEdge(tie, basis ?? 'gap', link);
    } else if (event.candidates) this.addCandidates(event, event.candidates, basis!, disclosures);
    else if (!server)
      this.addEdge(tie, event.kind === 'gap' ? 'gap' : 'orphan', { from: ref, to: this.runRef, disclosures });
    if (server?.clients) this.addCandidates(event, server.clients, 'server-client', disclosures);
    if (event.kind !== 'command') return;

    // Format 1 has no forks, so its tree is not whole.
    if (event.parent?.ref && (session?.opening?.format ?? 1) > 1)
      this.addEdge('declared_rule', 'matched', { from: ref, to: event.parent.ref, rule: 'audit-process-ancestry' });
    if (event.cpuMs === undefined) return;
    this.addNode(`pacct-${ref}`, 'evidence');
    this.addEdge('declared_rule', 'matched', { from: `pacct-${ref}`, to: ref, rule: 'pacct-pid-and-start' });
  }

  private addCapture(session: Session): void {
    const link = { from: captureRef(session), to: this.runRef };
    const carried = session.opening && session.opening.kind !== 'unrecorded' && session.run !== UNBOUND_RUN;
    if (carried) this.addEdge('explicit_identifier', 'run-id', link);
    else this.addEdge('gap_or_unknown', 'orphan', link);
  }

  private addCandidates({ ref, source }: ReviewEvent, labels: string[], window: string, given: string[]): void {
    const sessions = labels.flatMap((label) => this.review.subject.find(label) ?? []);
    const disclosures = sessions.length < labels.length ? [...given, 'candidate-in-other-run'] : given;
    for (const session of sessions) {
      const clock = clockRef(source, session);
      if (!this.clocks.has(clock)) this.addClock(unmeasuredClock(source, session));
      this.addEdge('time_window_candidate', window, { from: ref, to: captureRef(session), clock, disclosures });
    }
  }

  private addClock(clock: ProjectedClock): void {
    const fields = Object.entries(clock).map(([name, value]) => [name, value === null ? null : this.term(value)]);
    this.clocks.set(clock.source_id, Object.fromEntries(fields));
  }

  private addNode(ref: string, kind: NodeKind): void {
    this.nodes.add(keyOf([ref, kind]), { ref: code(ref), ref_kind: own(kind) });
  }

  private addEdge(method: Tie, status: string, { from, to, rule, clock, disclosures = [] }: Link): void {
    const edge = {
      source_ref: code(from),
      target_ref: code(to),
      association_method: own(method),
      rule_id: this.review.describer.term(rule) ?? null,
      clock_context_ref: clock ? code(clock) : null,
      confidence_or_status: this.term(status),
    };
    const disclosure_refs = this.disclose(disclosures).sort();
    this.edges.add(keyOf([...Object.values(edge), ...disclosure_refs]), { ...edge, disclosure_refs });
  }

  private disclose(ids: string[]): Redacted[] {
    const terms = ids.map((id) => this.term(id));
    for (const term of terms) this.disclosures.add(term);
    return terms;
  }

  private term(text: string): Redacted {
    return this.review.describer.term(text);
  }
}
