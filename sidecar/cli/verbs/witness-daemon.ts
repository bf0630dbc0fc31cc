import type { Command } from 'commander';
import { parseSettings } from '../../settings.js';
import { runWitness } from '../../witness/witness.js';

export { EXIT_CANNOT_START as errorStatus } from '../../supervisor/supervise.js';

export function define(command: Command): void {
  command.action(async () => {
    await runWitness(parseSettings(process.env));
    process.exit(0);
  });
}
