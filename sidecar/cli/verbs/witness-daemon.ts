import type { Command } from 'commander';
import { parseSettings } from '../../options/settings.js';
import { runWitness } from '../../record/witness/witness.js';

export { EXIT_CANNOT_START as errorStatus } from '../../record/supervisor/supervise.js';

export function define(command: Command): void {
  command.action(async () => {
    await runWitness(parseSettings(process.env));
    process.exit(0);
  });
}
