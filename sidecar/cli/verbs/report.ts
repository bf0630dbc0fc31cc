import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { writeReport } from '../../review/present/report/write.js';
import { addCheckOptions, checkingOf, type GivenCheckOptions } from '../check-options.js';
import { tuneForEvidence } from '../v8-flags.js';

export function define(command: Command): void {
  addCheckOptions(
    command.argument('<path>', 'a session, a run, a state folder or a volume'),
    'exit as check does (without it, 0 once the file is written)',
  )
    .requiredOption('-o, --output <file>', 'the HTML file to write')
    .option('--key <file>', 'the public key to trust, as for verify')
    .hook('preAction', tuneForEvidence)
    .action(async (path: string, options: Partial<GivenCheckOptions> & { output: string }) => {
      const { output } = options;
      const { outcome, status } = await writeReport(path, output, checkingOf(options));
      if (options.failOn) process.exitCode = status;
      process.stderr.write(`Wrote ${printable(output)}. The evidence is ${outcome}.\n`);
    });
}
