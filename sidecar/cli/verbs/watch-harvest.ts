import type { Command } from 'commander';
import { serveHarvests } from '../../evidence/follow/harvesting.js';
import { tuneForEvidence } from '../v8-flags.js';

export function define(command: Command): void {
  command.argument('<mirror>').argument('<state-dir>').hook('preAction', tuneForEvidence).action(serveHarvests);
}
