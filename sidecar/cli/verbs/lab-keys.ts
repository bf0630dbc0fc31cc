import type { Command } from 'commander';
import { ensureKeys } from '../../labs/local/keys.js';

export function define(command: Command): void {
  command.argument('<dir>', 'the folder that gets login/, kali/ and target/').action(ensureKeys);
}
