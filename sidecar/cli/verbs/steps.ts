import type { Command } from 'commander';
import { printSteps } from '../../review/present/steps/print.js';
import { addFilterOptions, filterOf, type FilterOptions } from '../filter-options.js';
import { limitHeapGrowth } from '../heap.js';

const FILTERS = `
--session, --since and --until choose steps. --kind, --host, --port and --path
choose effects, and keep the steps that have any.`;

export function define(command: Command): void {
  addFilterOptions(command.argument('<path>', 'a session, a harvested run or a volume'))
    .option('--full', 'give all of each output, and every effect')
    .option('--json', 'print one JSON object for each step')
    .addHelpText('after', FILTERS)
    .hook('preAction', limitHeapGrowth)
    .action((path: string, options: FilterOptions & { json?: boolean; full?: boolean }) =>
      printSteps(path, filterOf(options)),
    );
}
