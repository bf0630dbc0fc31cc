import { own, words } from '../../redact/words.js';
import { exitText, type Describe } from '../describer.js';
import type { ToolCallEvent } from './find.js';

export const describeToolCall: Describe<ToolCallEvent> = (event, describer) => {
  const { tool, command, sessionId, failed, inTranscript } = event;
  // MCP-red takes its own `session_id` argument for a secret, and logs the id beside the arguments.
  const args = sessionId && 'session_id' in event.args ? { ...event.args, session_id: sessionId } : event.args;
  const exit = describer.exit(event.exit);
  const error = failed && own('failed');
  return {
    text: words`${describer.text(tool)}: ${describer.redactor.text(command ?? JSON.stringify(args))}`,
    fields: { exit, error, inTranscript },
    notes: [error, exit && exitText(exit), inTranscript && own('in the transcript')],
  };
};
