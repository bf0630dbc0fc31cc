import { Command, CommanderError } from 'commander';
import { CaptureError, codeOf, EXIT_USAGE, messageOf, UsageError } from '../base/errors.js';
import { printable } from '../base/printable.js';
import { VERSION } from '../base/version.js';
import { INTERNAL_VERBS, VERBS } from './catalog.js';
import { checkNeeds } from './needs.js';

interface Verb {
  /** Adds the verb's arguments, options and action. The action sets `process.exitCode`. */
  define(command: Command): void;
  /** The status for an error, where 1 has another meaning. */
  errorStatus?: number;
}

async function buildProgram(wanted: string | undefined): Promise<[Command, Verb | undefined]> {
  const program = new Command('aptl-capture')
    .description('A flight recorder for AI red-team agents')
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();
  // Only the verb that was asked for is loaded: a health probe should cost little more than Node's start.
  const summaries = new Map(Object.entries({ ...VERBS, ...INTERNAL_VERBS }));
  const add = (name: string): Command => program.command(name).description(summaries.get(name)!);
  if (wanted === undefined || !summaries.has(wanted)) {
    Object.keys(VERBS).forEach(add);
    return [program, undefined];
  }
  const verb = (await import(`./verbs/${wanted}.ts`)) as Verb;
  program.hook('preAction', () => checkNeeds(wanted, wanted in INTERNAL_VERBS));
  verb.define(add(wanted).version(VERSION));
  return [program, verb];
}

function fail(error: unknown, status = 1): never {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT_USAGE);
  const code = error instanceof CaptureError ? ` [${error.code}]` : '';
  process.stderr.write(`aptl-capture: ${printable(messageOf(error))}${code}\n`);
  return process.exit(error instanceof UsageError ? EXIT_USAGE : status);
}

/** `wanted` is the word of the command line that names the verb. */
export async function run(wanted: string | undefined): Promise<void> {
  const [program, verb] = await buildProgram(wanted);
  // Left to Node, either error would print source code and exit 1, which some verbs keep for altered evidence.
  process.stderr.on('error', () => undefined);
  process.stdout.on('error', (error) => {
    if (codeOf(error) === 'EPIPE') process.exit();
    const remedy = codeOf(error) === 'ENOSPC' ? 'free some space, or send it elsewhere' : 'send it elsewhere';
    fail(new CaptureError('OUTPUT_FAILED', `cannot write the output (${codeOf(error)}): ${remedy}`), verb?.errorStatus);
  });
  await program.parseAsync().catch((error) => fail(error, verb?.errorStatus));
}
