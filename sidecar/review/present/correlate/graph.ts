import serialize from 'canonicalize';
import type { Session } from '../../../evidence/locate.js';
import { compareTexts } from '../../analysis/compare.js';
import { ValueSorter } from '../../analysis/value-sorter.js';
import type { Describer } from '../../kinds/describer.js';
import type { Tie } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { encoded, own, slice, words, type Json } from '../../redact/words.js';
import { clockRef, unmeasuredClock, type ProjectedClock } from './clocks.js';

export type NodeKind = 'attempt-run' | 'action' | 'capture' | 'evidence';

export interface Link {
  from: Redacted;
  to: Redacted;
  rule?: string;
  /** The source whose clock the link compares with another's, and the session that measured it. */
  clock?: [source: string, session: Session];
  disclosures?: string[];
}

/** All of an edge but its two ends. Many edges share one. */
interface EdgeType {
  /** Its fields, joined by a space, which sorts before every character of an id. */
  key: string;
  /** Its members come before those of the ends, so this is its JSON without the last brace. */
  opening: Redacted;
}

// The package's types declare an ES default export, which its CommonJS code does not have.
export const canonical = (value: Json): Redacted => encoded(value, serialize as unknown as (value: unknown) => string);

/** The lists of APTL's projection, each kept in its order. A ref has no character that JSON escapes. */
export class Graph {
  private readonly nodes = new ValueSorter<{ ref: Redacted; kind: Redacted }>(
    (a, b) => compareTexts(a.ref, b.ref) || compareTexts(a.kind, b.kind),
  );
  private readonly edges = new ValueSorter<{ from: Redacted; to: Redacted; type: number }>(
    (a, b) =>
      compareTexts(a.from, b.from) ||
      compareTexts(a.to, b.to) ||
      compareTexts(this.types[a.type]!.key, this.types[b.type]!.key),
  );
  private readonly types: EdgeType[] = [];
  private readonly typeByKey = new Map<string, number>();
  readonly clocks = new Map<string, Record<keyof ProjectedClock, Redacted | null>>();
  readonly disclosures = new Set<Redacted>();

  constructor(private readonly describer: Describer) {}

  addNode(ref: Redacted, kind: NodeKind): void {
    this.nodes.add({ ref, kind: own(kind) });
  }

  addEdge(method: Tie, status: string, link: Link): void {
    this.edges.add({ from: link.from, to: link.to, type: this.typeOf(method, status, link) });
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

  /** Each as RFC 8785 JSON. They can be read once. */
  *sortedNodes(): Generator<Redacted> {
    for (const { ref, kind } of this.nodes.sorted()) yield words`{"ref":"${ref}","ref_kind":"${kind}"}`;
  }

  *sortedEdges(): Generator<Redacted> {
    for (const { from, to, type } of this.edges.sorted())
      yield words`${this.types[type]!.opening},"source_ref":"${from}","target_ref":"${to}"}`;
  }

  /** Its index in `types`. */
  private typeOf(method: Tie, status: string, { rule, clock, disclosures = [] }: Link): number {
    const clockId = clock && clockRef(...clock);
    const key = [method, rule, clockId, status, ...disclosures.toSorted()].join(' ');
    const known = this.typeByKey.get(key);
    if (known !== undefined) return known;
    if (clock && !this.clocks.has(clockId!)) this.addClock(unmeasuredClock(...clock));
    const members = canonical({
      association_method: own(method),
      rule_id: this.describer.term(rule) ?? null,
      clock_context_ref: clockId ? this.clocks.get(clockId)!.source_id : null,
      confidence_or_status: this.describer.term(status),
      disclosure_refs: this.disclose(disclosures).sort(),
    });
    this.typeByKey.set(key, this.types.length);
    return this.types.push({ key, opening: slice(members, 0, -1) }) - 1;
  }
}
