// Gives a channel's drafts their steps. A step stays one object, however often its draft is drawn again.
import type { Session } from '../../evidence/locate.js';
import type { ReviewEvent } from '../kinds/list.js';
import { captureRef } from '../kinds/session/find.js';
import type { ToolCallEvent } from '../kinds/tool-call/find.js';
import type { Subject } from '../model/subject.js';
import { ChannelSteps } from './channel-steps.js';
import type { Input } from './echoes.js';
import { Effects } from './effects.js';
import { ProcessTree } from './process-tree.js';
import type { Progress } from './progress.js';
import { stepRef, type Draft, type Step } from './step.js';
import type { TextStore } from './text-store.js';
import { ToolCallMatcher } from './tool-calls.js';

const MAX_QUEUED_CALLS = 64;

export class ChannelList {
  readonly steps: Step[] = [];
  readonly tree: ProcessTree;
  readonly own: ChannelSteps;
  private readonly toolCalls = new ToolCallMatcher(this.steps);
  /** On a live run: the latest calls that have no step, since a queued command can run long after its call. */
  private queuedCalls: ToolCallEvent[] = [];
  /** By its first line. The step of a one-shot has none. */
  private byInput = new Map<Input | undefined, Step>();

  /** `progress` is set on a live run. */
  constructor(
    readonly attempts: Session[],
    private readonly subject: Subject,
    store: TextStore,
    private readonly progress: Progress | undefined,
  ) {
    this.tree = new ProcessTree(progress !== undefined);
    this.own = new ChannelSteps(attempts, this.tree, store, subject.trust.limitOf);
  }

  /** Returns the steps that are new, and those that have turned out to be none. */
  update(completeUpTo: number): { added: Step[]; removed: Step[] } {
    const { own, steps, progress, byInput: before } = this;
    const added: Step[] = [];
    if (!own.update(completeUpTo)) return { added, removed: [] };
    this.byInput = new Map();
    steps.length = 0;
    const name = captureRef(this.attempts[0]!);
    for (const draft of [...(own.whole ? [own.whole] : []), ...own.drafts.steps]) {
      const known = before.get(draft.input);
      const step = this.fill(known ?? { ref: '', gaps: [], effects: new Effects() }, draft);
      if (!known || progress?.isWaiting(step)) {
        step.ref = stepRef(draft.start, `${name} ${steps.length}`);
        progress?.add(step, draft.isInDoubt === true);
      }
      if (!known) added.push(step);
      before.delete(draft.input);
      this.byInput.set(draft.input, step);
      steps.push(step);
    }
    for (const step of before.values()) progress?.remove(step);
    if (added.length > 0) for (const call of this.queuedCalls.splice(0)) this.stepOfCall(call);
    return { added, removed: [...before.values()] };
  }

  stepOfCall(call: ToolCallEvent): Step | undefined {
    const step = this.toolCalls.stepOf(call);
    this.queuedCalls = step || this.own.hasEnded ? [] : [...this.queuedCalls.slice(1 - MAX_QUEUED_CALLS), call];
    return step && Object.assign(step, { toolCall: call });
  }

  /** `login` for what the login scripts did. */
  stepOf(event: ReviewEvent): Step | 'login' | undefined {
    const { descent } = this.own;
    const draft = descent.stepOf(event);
    return draft && (draft === descent.login ? 'login' : this.byInput.get(draft.input));
  }

  private fill(step: Pick<Step, 'ref' | 'gaps' | 'effects'>, draft: Draft): Step {
    const { session, at, start, end, command, exit, delimitedBy, unechoedLines, isUnfinished, output } = draft;
    const parent = draft.parent && this.byInput.get(draft.parent.input);
    const isOnlyInTerminal = parent && !this.own.descent.witnessed.has(draft);
    const altered = this.subject.trust.isAltered(this.subject.find(session)!);
    const drawn = { session, at, start, end, command, exit, delimitedBy, parent, unechoedLines, isUnfinished, output };
    return Object.assign(step, drawn, { promptHost: draft.promptHost, isOnlyInTerminal, altered });
  }
}
