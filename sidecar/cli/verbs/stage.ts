import type { Command } from 'commander';
import { stageRuntime } from '../../labs/local/stage.js';

export function define(command: Command): void {
  command.argument('<dir>', 'the folder to fill, which the image holds at /opt/aptl-capture').action(stageRuntime);
}
