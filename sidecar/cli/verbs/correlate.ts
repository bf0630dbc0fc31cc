import type { Command } from 'commander';
import { printProjection } from '../../review/present/correlate/print.js';
import { limitHeapGrowth } from '../heap.js';

export function define(command: Command): void {
  command
    .argument('<run-dir>', 'a harvested run, or a run on a volume')
    .hook('preAction', limitHeapGrowth)
    .action(printProjection);
}
