import type { Command } from 'commander';
import { runKali } from '../../../kali/service/boot.js';
import { createLog } from '../../base/log.js';
import { parseSettings } from '../../options/settings.js';

export function define(command: Command): void {
  command.action(async () => {
    const settings = parseSettings(process.env);
    await runKali(settings, createLog('kali', settings.logLevel));
    // Open SSH connections hold sshd's log pipe.
    process.exit();
  });
}
