import { resolve, sep } from 'node:path';
import type { Command } from 'commander';
import { CaptureError, UsageError } from '../../base/errors.js';
import { statusOfSignal } from '../../base/exit-status.js';
import { Ledger } from '../../evidence/follow/ledger.js';
import { checkSelection } from '../../evidence/harvest/harvest.js';
import { forOption } from '../../options/parser.js';
import { choiceOf } from '../../options/words.js';
import { STATUS } from '../../review/check/outcome.js';
import { LEVELS, type Level } from '../../review/check/rule.js';
import { Watch } from '../../review/present/watch/watch.js';
import { addCheckOptions, checkingOf, type GivenCheckOptions } from '../check-options.js';
import { tuneForEvidence } from '../v8-flags.js';
import { addOriginOptions, originAt, placeOf, type OriginOptions } from '../origin-options.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const STATUSES = `
On Ctrl-C or SIGTERM it catches up, harvests, and exits as check does: 0 clean
and complete; 1 a flag at or above --fail-on, or altered evidence; 2 could not
check; 3 no such flag, but the evidence is incomplete.`;

interface Options extends OriginOptions, GivenCheckOptions {
  onFlag?: string;
  onFlagLevel?: Level;
  json?: boolean;
}

export const errorStatus = STATUS.error;

/** The first signal asks for an orderly end. The listeners stay, since execa raises a signal again that has none. */
function stopSignal(): AbortSignal {
  const stopping = new AbortController();
  const stop = (signal: NodeJS.Signals): void =>
    stopping.signal.aborted ? process.exit(statusOfSignal(signal)) : stopping.abort();
  for (const signal of SIGNALS) process.on(signal, stop);
  return stopping.signal;
}

async function watch(run: string | undefined, options: Options): Promise<void> {
  const { scope, rules, transcript, onFlag, onFlagLevel = options.failOn, json = false } = options;
  const [place, stateDir] = [placeOf(options), resolve(options.stateDir)];
  checkSelection({ run });
  if (onFlag?.trim() === '') throw new UsageError('BAD_USAGE', '--on-flag needs a command');
  if (options.onFlagLevel && !onFlag) throw new UsageError('BAD_USAGE', '--on-flag-level needs --on-flag');
  if ('folder' in place && (stateDir + sep).startsWith(place.folder + sep))
    throw new CaptureError('BAD_DESTINATION', `the state folder lies inside ${place.folder}: give another --state-dir`);
  const checking = checkingOf({ ...options, isLive: true });
  const ledger = await Ledger.open(stateDir, { place, run, scope, rules, transcript, onFlag, json });
  const hook = onFlag === undefined ? undefined : { command: onFlag, level: onFlagLevel };
  const watch = new Watch(ledger, { reach: () => originAt(place), run, stateDir, checking, hook, json });
  process.exitCode = await watch.until(stopSignal());
}

export function define(command: Command): void {
  command.argument('[run]', 'the run to follow (default: those that are going on, and all that start later)');
  addCheckOptions(addOriginOptions(command))
    .option('--on-flag <command>', 'a shell command to run for each flag, which it gets as JSON on stdin')
    .option(
      '--on-flag-level <level>',
      'the lowest level for --on-flag (default: that of --fail-on)',
      forOption('--on-flag-level', choiceOf(LEVELS)),
    )
    .option('--json', 'print one JSON object for each line')
    .addHelpText('after', STATUSES)
    .hook('preAction', tuneForEvidence)
    .action(watch);
}
