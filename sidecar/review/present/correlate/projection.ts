import { readAccount } from '../../../evidence/account.js';
import { isId, UNBOUND_RUN } from '../../../evidence/layout.js';
import type { Session } from '../../../evidence/locate.js';
import { gapReason } from '../../kinds/gap/sentence.js';
import type { KindName, ReviewEvent } from '../../kinds/list.js';
import { captureRef } from '../../kinds/session/find.js';
import type { Redacted } from '../../redact/redacted.js';
import { code } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Review } from '../review.js';
import { measuredClock, OBSERVER_EFFECTS } from './clocks.js';
import { Graph, type Link, type NodeKind } from './graph.js';
import { termsOf } from './terms.js';

/** An event of any other kind is evidence. */
const NODE_KINDS: Partial<Record<KindName, NodeKind>> = {
  session: 'capture',
  command: 'action',
  'tool-call': 'action',
};

const refOf = (session: Session): Redacted => code(captureRef(session));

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

/** Links the events and steps of one run. */
export class Projection {
  readonly graph: Graph;

  constructor(
    private readonly review: Review,
    private readonly runRef: Redacted,
  ) {
    const graph = (this.graph = new Graph(review.describer));
    graph.addNode(runRef, 'attempt-run');
    graph.disclose(Object.values(OBSERVER_EFFECTS));
    for (const session of review.subject.sessions) {
      const { opening } = readAccount(session.folder);
      for (const context of opening?.clocks ?? []) graph.addClock(measuredClock(context, session));
      if (opening) graph.disclose(termsOf(opening));
    }
    const steps = review.steps({ keepsEffects: false, onEvent: (event, step) => this.addEvent(event, step) });
    for (const step of steps.list) if (step.delimitedBy !== 'unplaced') this.addStep(step);
  }

  private addEvent(event: ReviewEvent, step: Step | undefined): void {
    const { graph } = this;
    const { tie, basis, server, source } = event;
    const [from, disclosures] = [code(event.ref), disclosuresOf(event)];
    graph.addNode(from, NODE_KINDS[event.kind] ?? 'evidence');
    const session = this.review.subject.find(event.session);
    if (event.kind === 'session') return this.addCapture(session!);

    if (session) {
      const link = { from, to: refOf(session), disclosures };
      // Every such rule holds the event's time against another source's.
      if (tie === 'declared_rule') graph.addRule(basis!, { ...link, clock: [source, session] });
      else graph.addEdge(tie, basis ?? 'gap', link);
      this.addCauses(event, session, step);
    } else if (event.candidates) this.addCandidates(event, event.candidates, basis!, disclosures);
    else if (!server)
      graph.addEdge(tie, event.kind === 'gap' ? 'gap' : 'orphan', { from, to: this.runRef, disclosures });
    if (server?.clients) this.addCandidates(event, server.clients, 'server-client', disclosures);
  }

  /** From a tool call to its step, from a step to its execs, and from an exec to what its process did. */
  private addCauses(event: ReviewEvent, session: Session, step: Step | undefined): void {
    const { graph } = this;
    const { actor, source, basis } = event;
    const ref = code(event.ref);
    if (event.kind === 'tool-call' && step)
      graph.addRule('tool-call-matches-step', { from: ref, to: code(step.ref), clock: [source, session] });
    if (actor?.ref) {
      const link = { from: code(actor.ref), to: ref };
      if (source === 'audit') graph.addEdge('explicit_identifier', 'process-id', link);
      else graph.addRule(basis!, { ...link, clock: [source, session] });
    }
    if (event.kind !== 'command') return;

    const link = step && { from: code(step.ref), to: ref };
    if (link && step.delimitedBy === 'one-shot') graph.addEdge('explicit_identifier', 'audit-session', link);
    else if (link) graph.addRule('step-forked-process', { ...link, clock: [source, session] });
    // Format 1 has no forks, so its tree is not whole.
    if (event.parent?.ref && (session.opening?.format ?? 1) > 1)
      graph.addRule('audit-process-ancestry', { from: ref, to: code(event.parent.ref) });
    if (event.cpuMs === undefined) return;
    const exit = code(`pacct-${event.ref}`);
    graph.addNode(exit, 'evidence');
    graph.addRule('pacct-pid-and-start', { from: exit, to: ref, clock: ['pacct', session] });
  }

  private addStep({ ref, session, parent, isOnlyInTerminal }: Step): void {
    const { graph } = this;
    const disclosures = isOnlyInTerminal ? ['terminal-only'] : [];
    graph.addNode(code(ref), 'action');
    const link: Link = { from: code(ref), to: refOf(this.review.subject.find(session)!), disclosures };
    graph.addEdge('explicit_identifier', 'session-id', link);
    if (parent) graph.addRule('line-entered-in-step', { from: code(parent.ref), to: code(ref) });
  }

  private addCapture(session: Session): void {
    const link = { from: refOf(session), to: this.runRef };
    const carried = session.opening && session.opening.kind !== 'unrecorded' && session.run !== UNBOUND_RUN;
    if (carried) this.graph.addEdge('explicit_identifier', 'run-id', link);
    else this.graph.addEdge('gap_or_unknown', 'orphan', link);
  }

  private addCandidates({ ref, source }: ReviewEvent, labels: string[], window: string, given: string[]): void {
    const sessions = labels.flatMap((label) => this.review.subject.find(label) ?? []);
    const disclosures = sessions.length < labels.length ? [...given, 'candidate-in-other-run'] : given;
    for (const session of sessions) {
      const link: Link = { from: code(ref), to: refOf(session), clock: [source, session], disclosures };
      this.graph.addEdge('time_window_candidate', window, link);
    }
  }
}
