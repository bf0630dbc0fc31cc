import type { Command } from 'commander';
import { runDemo } from '../../labs/local/demo.js';

export function define(command: Command): void {
  command
    .option('--state-dir <dir>', "where to make the demo's folder", process.env.APTL_STATE_DIR || '.aptl')
    .action(async ({ stateDir }: { stateDir: string }) => {
      process.exitCode = await runDemo(stateDir);
    });
}
