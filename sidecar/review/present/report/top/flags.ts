import type { Flag } from '../../../check/flags.js';
import { code, own, plural, words } from '../../../redact/words.js';
import { sentenceOf } from '../../check/describe.js';
import { effectLine } from '../../steps/describe.js';
import type { FlagData, TopData } from '../data/top.js';
import type { Material } from '../material.js';

/** For a flag that has a step, where its effects are too. */
const MAX_ROWS = { high: 5, medium: 3, low: 1 };

export function flagsOf(material: Material): Pick<TopData, 'flags' | 'flagsCap' | 'rules'> {
  const { review, flags, listedFlags: kept, indexOf, path } = material;
  const { describer } = review;
  const rules = [...new Set(kept.map(({ rule }) => rule))];
  const ruleIndexes = new Map(rules.map((rule, index) => [rule, index]));
  const dataOf = (flag: Flag): FlagData => {
    const { rule, step, events, count } = flag;
    const shown = step ? events.slice(0, MAX_ROWS[rule.level]) : events;
    return {
      ref: code(flag.ref),
      level: own(rule.level) as FlagData['level'],
      rule: ruleIndexes.get(rule)!,
      sentence: sentenceOf(review, flag),
      time: flag.time,
      step: indexOf(step ?? flag),
      rows: shown.map((event) => ({ kind: own(event.kind), text: effectLine(review, event, !step) })),
      more: shown.length > 0 ? Math.max(0, count - shown.length) : 0,
    };
  };
  const says = words`This page leaves out ${plural(flags.length - kept.length, 'flag')}, the last of the lowest level.`;
  return {
    flags: kept.map(dataOf),
    flagsCap: flags.length > kept.length ? { says, command: words`aptl-capture check ${path}` } : undefined,
    rules: rules.map(({ id, title, level, techniques }) => ({
      id: describer.term(id),
      title: describer.term(title),
      level: own(level) as FlagData['level'],
      techniques: techniques.map((technique) => describer.term(technique)),
    })),
  };
}
