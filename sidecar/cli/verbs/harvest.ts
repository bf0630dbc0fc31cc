import type { Command } from 'commander';
import { UsageError } from '../../base/errors.js';
import { printableJson } from '../../base/printable.js';
import { describeHarvest, harvest } from '../../evidence/harvest/harvest.js';
import { say } from '../../labs/local/say.js';
import { tuneForEvidence } from '../v8-flags.js';
import { addOriginOptions, originAt, placeOf, type OriginOptions } from '../origin-options.js';

interface Options extends OriginOptions {
  all?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .argument('[run]', 'the run to copy, with the evidence that no session owns')
    .argument('[session]', 'copy only this session')
    .option('--all', 'copy every run');
  addOriginOptions(command)
    .option('--json', 'print the result as one JSON object')
    .addHelpText(
      'after',
      '\nExit status: 0 copied, even if incomplete; 1 something is missing or altered; 2 wrong usage.',
    )
    .hook('preAction', tuneForEvidence)
    .action(async (run: string | undefined, session: string | undefined, options: Options) => {
      if ((run === undefined) !== Boolean(options.all)) throw new UsageError('BAD_USAGE', 'give either a run or --all');
      const result = await harvest(await originAt(placeOf(options)), { run, session }, options.stateDir);
      process.exitCode = Number(result.failed);
      process.stdout.write(options.json ? `${printableJson(result)}\n` : describeHarvest(result));
      for (const problem of result.problems) say(problem);
    });
}
