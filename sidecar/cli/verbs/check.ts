import type { Command } from 'commander';
import { STATUS } from '../../review/check/outcome.js';
import { printCheck } from '../../review/present/check/print.js';
import { addCheckOptions, checkingOf, type GivenCheckOptions } from '../check-options.js';
import { tuneForEvidence } from '../v8-flags.js';

const STATUSES = `
Exit status: 0 clean and complete; 1 a flag at or above --fail-on, or altered
evidence; 2 could not check; 3 no such flag, but the evidence is incomplete.`;

export const errorStatus = STATUS.error;

export function define(command: Command): void {
  addCheckOptions(command.argument('<path>', 'a session or a run; or a state folder or a volume, for a line per run'))
    .option('--key <file>', 'the public key to trust, as for verify')
    .option('--json', 'print one JSON object for each run')
    .addHelpText('after', STATUSES)
    .hook('preAction', tuneForEvidence)
    .action((path: string, options: GivenCheckOptions & { json?: boolean }) =>
      printCheck(path, checkingOf(options), options.json === true),
    );
}
