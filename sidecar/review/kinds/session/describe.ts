import { own } from '../../redact/words.js';
import { exitText, type Describe } from '../describer.js';
import type { SessionEvent } from './find.js';

export const describeSession: Describe<SessionEvent> = (event, describer) => {
  const { command } = event;
  const exit = describer.exit(event.exit);
  const unknown = own(command === null ? '(interactive shell)' : '(unknown)');
  return {
    text: typeof command === 'string' ? describer.redactor.text(command) : unknown,
    fields: { exit },
    notes: [exit && exitText(exit)],
  };
};
