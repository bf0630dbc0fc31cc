import type { AuditedCommand } from '../../evidence/readers/commands.js';
import { decodeText } from '../../formats/audit/values.js';
import type { Learner } from './knowledge.js';
import { matchesOf } from './ranges.js';

const CLAIMED_FIELD = /\b(cmd|data)=("[^"]*"|(?:[0-9A-F]{2})+\b)/g;

export function learnCommands(commands: Iterable<AuditedCommand>, learner: Learner): void {
  for (const command of commands) {
    if (typeof command !== 'string') {
      learner.argv(command);
      continue;
    }
    // sudo logs the command that it was given in hex, with its arguments joined by spaces.
    for (const { 1: field, 2: value } of matchesOf(CLAIMED_FIELD, command)) {
      const text = decodeText(value) ?? '';
      if (field === 'cmd') learner.script(text);
      else learner.text(text);
    }
    learner.text(command);
  }
}
