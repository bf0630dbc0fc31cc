import { join } from 'node:path';
import { Option, type Command } from 'commander';
import { UsageError } from '../../base/errors.js';
import { describeHarvest, harvest } from '../../evidence/harvest/harvest.js';
import {
  containerOrigin,
  DEFAULT_CONTAINER,
  folderOrigin,
  podOrigin,
  type Origin,
} from '../../evidence/harvest/origin.js';
import { printable, printableJson } from '../../base/printable.js';
import { limitHeapGrowth } from '../heap.js';
import { defaultStateDir, readVariable } from '../../options/variables.js';

interface Options {
  all?: boolean;
  container?: string;
  from?: string;
  pod?: string;
  namespace?: string;
  stateDir: string;
  json?: boolean;
}

async function originOf({ container, from, pod, namespace }: Options): Promise<Origin> {
  if (pod !== undefined) return podOrigin(pod, namespace);
  if (namespace !== undefined) throw new UsageError('BAD_USAGE', '--namespace needs --pod');
  if (from !== undefined) return folderOrigin(from);
  const lab = readVariable('APTL_LAB_DIR');
  return container === undefined && lab
    ? folderOrigin(join(lab, 'captures'))
    : containerOrigin(container ?? DEFAULT_CONTAINER);
}

export function define(command: Command): void {
  command
    .argument('[run]', 'the run to copy, with the evidence that no session owns')
    .argument('[session]', 'copy only this session')
    .option('--all', 'copy every run')
    .addOption(
      new Option(
        '--container <name>',
        `the sidecar's container (default: ${DEFAULT_CONTAINER}, or the local lab from inside it)`,
      ).conflicts(['from', 'pod']),
    )
    .addOption(new Option('--from <dir>', 'a folder that holds the volume').conflicts('pod'))
    .option('--pod <name>', "a lab's pod, reached through kubectl")
    .option('--namespace <name>', "the pod's namespace")
    .option('--state-dir <dir>', 'where runs/ and the pinned keys are, also set by APTL_STATE_DIR', defaultStateDir())
    .option('--json', 'print the result as one JSON object')
    .addHelpText(
      'after',
      '\nExit status: 0 copied, even if incomplete; 1 something is missing or altered; 2 wrong usage.',
    )
    .hook('preAction', limitHeapGrowth)
    .action(async (run: string | undefined, session: string | undefined, options: Options) => {
      if ((run === undefined) !== Boolean(options.all)) throw new UsageError('BAD_USAGE', 'give either a run or --all');
      const result = await harvest(await originOf(options), { run, session }, options.stateDir);
      process.exitCode = Number(result.failed);
      process.stdout.write(options.json ? `${printableJson(result)}\n` : describeHarvest(result));
      for (const problem of result.problems) process.stderr.write(`aptl-capture: ${printable(problem)}\n`);
    });
}
