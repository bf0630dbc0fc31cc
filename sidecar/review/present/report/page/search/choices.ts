import type { RunData } from '../../data/run.js';
import type { StepData } from '../../data/story.js';
import { flagsBySteps } from '../flags.js';
import { sessionOf } from './narrow.js';

/** What the filters can choose in a run, each with its number of steps. */
export type Choices = { flagged: number; failed: number; session: Map<string, number>; kind: Map<string, number> };

export function choicesOf(run: RunData): Choices {
  const { steps, shells } = run.story;
  function counted(names: string[], namesOf: (step: StepData) => string[] | string): Map<string, number> {
    const counts = new Map(names.map((name) => [name, 0]));
    for (const name of steps.flatMap(namesOf)) counts.set(name, (counts.get(name) ?? 0) + 1);
    return counts;
  }
  const sessions = counted(
    shells.map(({ name }) => name),
    (step) => sessionOf(run, step) ?? [],
  );
  return {
    flagged: flagsBySteps(run).size,
    failed: steps.filter(({ hasFailed }) => hasFailed).length,
    // Shells come before the one-shots, which may be thousands.
    session: new Map([...sessions].sort(([, a], [, b]) => Number(b > 1) - Number(a > 1))),
    kind: new Map([...counted([], ({ kinds = [] }) => kinds)].sort(([a], [b]) => (a < b ? -1 : 1))),
  };
}
