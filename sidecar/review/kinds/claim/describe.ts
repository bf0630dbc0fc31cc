import { own, words } from '../../redact/words.js';
import type { Describe } from '../describer.js';
import type { ClaimEvent } from './find.js';

export const describeClaim: Describe<ClaimEvent> = (event, describer) =>
  describer.call(event, {
    text: words`${describer.term(event.type)} ${describer.redactor.text(event.message)}`,
    notes: [own("the program's own claim")],
  });
