import type { Checked } from '../../check/check.js';
import { notEvaluatedLines, techniquesOf } from '../../check/summary.js';
import type { TopData } from '../data/top.js';
import type { Material } from '../material.js';
import { answersOf } from './answers.js';
import { findingsOf } from './findings.js';
import { flagsOf } from './flags.js';

/** The lack of a scope matters most, so the page says it apart. */
export const notEvaluatedOf = (checked: Checked): Pick<TopData, 'lacksScope' | 'notEvaluated'> => ({
  lacksScope: checked.notEvaluated.some(({ lacksScope }) => lacksScope),
  notEvaluated: notEvaluatedLines({
    ...checked,
    notEvaluated: checked.notEvaluated.filter((each) => !each.lacksScope),
  }),
});

export const topOf = (material: Material): TopData => ({
  ...answersOf(material),
  ...findingsOf(material),
  ...flagsOf(material),
  ...notEvaluatedOf(material),
  techniques: techniquesOf(material).map(({ id }) => id),
});
