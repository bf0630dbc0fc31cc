import type { Command } from 'commander';
import { correlate } from '../../review/present/correlate/projection.js';
import { writeOut } from '../../review/present/output.js';
import { limitHeapGrowth } from '../heap.js';

export function define(command: Command): void {
  command
    .argument('<run-dir>', 'a harvested run, or a run on a volume')
    .hook('preAction', limitHeapGrowth)
    .action(async (path: string) => {
      await writeOut(correlate(path));
      // The canonical text has no final newline, and a file or a hash should get exactly that text.
      if (process.stdout.isTTY) process.stdout.write('\n');
    });
}
