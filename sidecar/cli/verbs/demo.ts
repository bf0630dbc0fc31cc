import type { Command } from 'commander';
import { runDemo } from '../../labs/local/demo.js';
import { defaultStateDir } from '../../options/variables.js';

export function define(command: Command): void {
  command
    .option('--state-dir <dir>', "where to make the demo's folder", defaultStateDir())
    .action(async ({ stateDir }: { stateDir: string }) => {
      process.exitCode = await runDemo(stateDir);
    });
}
