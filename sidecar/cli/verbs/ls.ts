import type { Command } from 'commander';
import { listSessions } from '../../review/present/ls.js';

export function define(command: Command): void {
  command
    .argument('<path>', 'a session, a harvested run or a volume')
    .option('--json', 'print one JSON object for each session')
    .action(listSessions);
}
