import type { Command } from 'commander';
import { assembleRuntime } from '../../labs/local/runtime.js';

export function define(command: Command): void {
  command.argument('<dir>', 'the folder to fill, which the image holds at /opt/aptl-capture').action(assembleRuntime);
}
