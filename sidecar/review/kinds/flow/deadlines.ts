import type { Flow } from './flow.js';

interface Deadline {
  flow: Flow;
  due: number;
}

/** Flows that wait until a time, in the order of those times. A `Map` alone is slow to find its first after deletions. */
export class Deadlines {
  private readonly ofFlows = new Map<Flow, Deadline>();
  /** From `first` on. It may still have some that were deleted. */
  private queue: Deadline[] = [];
  private first = 0;

  /** A flow that is waiting keeps its time. */
  add(flow: Flow, due: number): void {
    if (this.ofFlows.has(flow)) return;
    const deadline = { flow, due };
    this.ofFlows.set(flow, deadline);
    this.queue.push(deadline);
  }

  /** Says whether it was waiting. */
  delete(flow: Flow): boolean {
    return this.ofFlows.size > 0 && this.ofFlows.delete(flow);
  }

  /** The first that is due by this time. */
  take(time: number): Deadline | undefined {
    while (this.first < this.queue.length && this.queue[this.first]!.due <= time) {
      const deadline = this.queue[this.first++]!;
      if (2 * this.first >= this.queue.length) [this.queue, this.first] = [this.queue.slice(this.first), 0];
      if (this.ofFlows.get(deadline.flow) === deadline && this.delete(deadline.flow)) return deadline;
    }
    return undefined;
  }
}
