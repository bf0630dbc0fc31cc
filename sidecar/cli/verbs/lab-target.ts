import type { Command } from 'commander';
import { serveTarget } from '../../labs/local/target.js';
import { createLog } from '../../base/log.js';

export function define(command: Command): void {
  command.action(async () => {
    await serveTarget(createLog('target', 'info'));
    // Open SSH connections hold sshd's log pipe.
    process.exit();
  });
}
