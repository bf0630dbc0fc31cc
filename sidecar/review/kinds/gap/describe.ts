import { words } from '../../redact/words.js';
import type { Describe } from '../describer.js';
import type { GapEvent } from './find.js';
import { gapReason, gapSentence } from './sentence.js';

export const describeGap: Describe<GapEvent> = ({ cause }, describer) => {
  const sentence = describer.redactor.ownText(gapSentence(cause));
  const reason = gapReason(cause);
  const count = cause.type === 'recorded' && cause.gap.count !== 'unknown' ? cause.gap.count : undefined;
  return {
    text: reason === 'altered' ? words`ALTERED: ${sentence}` : sentence,
    fields: { error: describer.term(reason), count },
  };
};
