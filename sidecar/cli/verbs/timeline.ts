import type { Command } from 'commander';
import { printTimeline } from '../../review/present/timeline/print.js';
import { addFilterOptions, filterOf, type FilterOptions } from '../filter-options.js';
import { tuneForEvidence } from '../v8-flags.js';

const LEGEND = `
TIE says how a row is tied to its session:
  id      by an identifier: the session's id, or the kernel's audit session
  rule    by a rule, such as a flow that matches an audited connect
  window  only by time: the sessions named are candidates
  none    a gap, or a record that no session owns`;

export function define(command: Command): void {
  addFilterOptions(command.argument('<path>', 'a session, a harvested run or a volume'))
    .option('--json', 'print one JSON object for each row')
    .addHelpText('after', LEGEND)
    .hook('preAction', tuneForEvidence)
    .action((path: string, options: FilterOptions & { json?: boolean }) => printTimeline(path, filterOf(options)));
}
