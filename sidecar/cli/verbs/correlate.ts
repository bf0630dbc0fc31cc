import type { Command } from 'commander';
import { printProjection } from '../../review/present/correlate/print.js';
import { tuneForEvidence } from '../v8-flags.js';

export function define(command: Command): void {
  command
    .argument('<run-dir>', 'a harvested run, or a run on a volume')
    .hook('preAction', tuneForEvidence)
    .action(printProjection);
}
