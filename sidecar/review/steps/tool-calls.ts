import { CLOCK_ALLOWANCE_MS, matchesRedacted } from '../kinds/tool-call/attribution.js';
import type { ToolCallEvent } from '../kinds/tool-call/find.js';
import type { Step } from './step.js';

const MAX_SKIPPED_STEPS = 256;

/** Gives a channel's tool calls, which come in order, to its steps. A queued command can run long after its call. */
export class ToolCallMatcher {
  private next = 0;

  constructor(private readonly steps: Step[]) {}

  stepOf({ command = '', time }: ToolCallEvent): Step | undefined {
    const { steps } = this;
    while (
      steps[this.next] &&
      steps[this.next]!.start < time - CLOCK_ALLOWANCE_MS &&
      steps[this.next]!.delimitedBy !== 'one-shot'
    )
      this.next++;
    const ahead = steps.slice(this.next, this.next + MAX_SKIPPED_STEPS);
    const asked = command.trim();
    const isFree = (step: Step): boolean => !step.toolCall;
    // With no marks, the lines of one call are steps of their own, and the first stands for the call.
    const step =
      ahead.find((each) => isFree(each) && matchesRedacted(each.command.trim(), asked)) ??
      ahead.find(
        (each) =>
          isFree(each) &&
          each.delimitedBy !== 'marks' &&
          matchesRedacted(each.command.trim(), asked.split('\n', 1)[0]!.trim()),
      );
    if (step) this.next += ahead.indexOf(step) + 1;
    return step;
  }
}
