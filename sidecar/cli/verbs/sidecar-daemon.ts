import type { Command } from 'commander';
import { runDaemon } from '../../record/daemon/daemon.js';
import { defaultModeOf } from '../../channel/policy/gate.js';
import { parseSettings } from '../../options/settings.js';

export { EXIT_CANNOT_START as errorStatus } from '../../record/supervisor/supervise.js';

export function define(command: Command): void {
  command.action(async () => {
    const settings = parseSettings(process.env);
    process.exit(await runDaemon(settings, defaultModeOf(settings.profile)));
  });
}
