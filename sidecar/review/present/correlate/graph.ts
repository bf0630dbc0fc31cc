import type { Session } from '../../../evidence/locate.js';
import { Sorter } from '../../analysis/sorter.js';
import type { Describer } from '../../kinds/describer.js';
import type { Tie } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { own } from '../../redact/words.js';
import { clockRef, unmeasuredClock, type ProjectedClock } from './clocks.js';

export type NodeKind = 'attempt-run' | 'action' | 'capture' | 'evidence';
type Node = { ref: Redacted; ref_kind: Redacted };
type Edge = Record<'source_ref' | 'target_ref' | 'association_method' | 'confidence_or_status', Redacted> &
  Record<'rule_id' | 'clock_context_ref', Redacted | null> & { disclosure_refs: Redacted[] };

export interface Link {
  from: Redacted;
  to: Redacted;
  rule?: string;
  /** The source whose clock the link compares with another's, and the session that measured it. */
  clock?: [source: string, session: Session];
  disclosures?: string[];
}

/** A space sorts before every character of an id, so joined fields sort as they do one by one. */
const keyOf = (fields: (string | null)[]): string => fields.map((field) => field ?? '').join(' ');

/** The lists of APTL's projection, each kept in its order. */
export class Graph {
  readonly nodes = new Sorter<Node>();
  readonly edges = new Sorter<Edge>();
  readonly clocks = new Map<string, Record<keyof ProjectedClock, Redacted | null>>();
  readonly disclosures = new Set<Redacted>();

  constructor(private readonly describer: Describer) {}

  addNode(ref: Redacted, kind: NodeKind): void {
    this.nodes.add(keyOf([ref, kind]), { ref, ref_kind: own(kind) });
  }

  addEdge(method: Tie, status: string, { from, to, rule, clock, disclosures = [] }: Link): void {
    if (clock && !this.clocks.has(clockRef(...clock))) this.addClock(unmeasuredClock(...clock));
    const edge = {
      source_ref: from,
      target_ref: to,
      association_method: own(method),
      rule_id: this.describer.term(rule) ?? null,
      clock_context_ref: clock ? this.clocks.get(clockRef(...clock))!.source_id : null,
      confidence_or_status: this.describer.term(status),
    };
    const disclosure_refs = this.disclose(disclosures).sort();
    this.edges.add(keyOf([...Object.values(edge), ...disclosure_refs]), { ...edge, disclosure_refs });
  }

  addRule(rule: string, link: Link): void {
    this.addEdge('declared_rule', 'matched', { ...link, rule });
  }

  addClock(clock: ProjectedClock): void {
    const fields = Object.entries(clock).map(([name, value]) => [
      name,
      this.describer.term(value ?? undefined) ?? null,
    ]);
    this.clocks.set(clock.source_id, Object.fromEntries(fields));
  }

  disclose(ids: string[]): Redacted[] {
    const terms = ids.map((id) => this.describer.term(id));
    for (const term of terms) this.disclosures.add(term);
    return terms;
  }
}
