import type { Command } from 'commander';
import { search, type SearchOptions } from '../../review/present/search/search.js';
import { tuneForEvidence } from '../v8-flags.js';

export const errorStatus = 2;

export function define(command: Command): void {
  command
    .argument(
      '<pattern>',
      'a JavaScript regular expression, matched against each redacted command, line, lookup and request',
    )
    .argument('<path>', 'a session, a harvested run or a volume')
    .option('-i, --ignore-case', 'match capital and small letters alike')
    .option('-F, --fixed-strings', 'take the pattern as plain text')
    .option('--json', 'print one JSON object for each match')
    .addHelpText('after', '\nExit status: 0 something matched, 1 nothing did, 2 an error.')
    .hook('preAction', tuneForEvidence)
    .action(async (pattern: string, path: string, options: SearchOptions) => {
      process.exitCode = await search(pattern, path, options);
    });
}
