import { groupBy } from '../../../../base/groups.js';
import { printable } from '../../../../base/printable.js';
import type { RunData } from '../data/run.js';
import type { FlagData } from '../data/top.js';
import { onceFor } from './once.js';

/** By the index of each step that has any, the worst first. */
export const flagsBySteps = onceFor((run: RunData) => groupBy(run.top.flags, ({ step }) => step));

export const flagsOf = (run: RunData, step: number): FlagData[] => flagsBySteps(run).get(step) ?? [];

/** Its sentence, its rule, and then each of its rows, as the story shows and the search reads them. */
export function linesOf({ top }: RunData, { sentence, rule, rows }: FlagData): string[] {
  const { id, techniques } = top.rules[rule]!;
  return [sentence, [id, ...techniques].join(' · '), ...rows.map(({ text }) => text)].map(printable);
}
