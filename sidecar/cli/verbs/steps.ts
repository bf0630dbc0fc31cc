import type { Command } from 'commander';
import { printSteps } from '../../review/present/steps/print.js';
import { addFilterOptions, filterOf, type FilterOptions } from '../filter-options.js';
import { tuneForEvidence } from '../v8-flags.js';

const FILTERS = `
A step is one command, with its output, its exit status and its effects: the
processes, file changes and traffic that it caused.

--session, --since and --until select whole steps. --kind, --host, --port and
--path select effects: only the steps that have such an effect are shown, and
only with those effects.

Examples:
  aptl-capture steps RUN --session main --since +10m
  aptl-capture steps RUN --path /etc --full`;

export function define(command: Command): void {
  addFilterOptions(command.argument('<path>', 'a session, a harvested run or a volume'))
    .option('--full', 'do not shorten long outputs, and list every effect')
    .option('--json', 'print each step as one line of JSON')
    .addHelpText('after', FILTERS)
    .hook('preAction', tuneForEvidence)
    .action((path: string, options: FilterOptions & { json?: boolean; full?: boolean }) =>
      printSteps(path, filterOf(options)),
    );
}
