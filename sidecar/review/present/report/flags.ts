import type { Flag } from '../../check/flags.js';
import type { Describer } from '../../kinds/describer.js';
import { code, own } from '../../redact/words.js';
import { WORST_FIRST } from '../check/summary.js';
import type { FlagLink } from './data/common.js';

export const worstFirst = (flags: Flag[]): Flag[] =>
  flags.toSorted((a, b) => WORST_FIRST.indexOf(a.rule.level) - WORST_FIRST.indexOf(b.rule.level));

export const linkTo = ({ ref, rule }: Flag, describer: Describer): FlagLink => ({
  ref: code(ref),
  level: own(rule.level),
  title: describer.term(rule.title),
});
