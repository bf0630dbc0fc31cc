import type { Command } from 'commander';
import { printableJson } from '../../base/printable.js';
import { summarize } from '../../evidence/verify/summary.js';
import { verifyPath } from '../../evidence/verify/verify.js';
import { tuneForEvidence } from '../v8-flags.js';

const STATUS = { intact: 0, altered: 1, incomplete: 3 };

export const errorStatus = 2;

export function define(command: Command): void {
  command
    .argument('<path>', 'a session, a run, a state folder or a volume')
    .option('--key <file>', 'PEM public keys to trust (default: those that harvest pinned in the state folder)')
    .option('--json', 'print the result as one JSON object')
    .addHelpText('after', '\nExit status: 0 intact, 1 altered, 2 could not check, 3 incomplete or signed by a new key.')
    .hook('preAction', tuneForEvidence)
    .action(async (path: string, options: { key?: string; json?: boolean }) => {
      const result = await verifyPath(path, { keyFile: options.key });
      process.exitCode = STATUS[result.verdict];
      process.stdout.write(options.json ? `${printableJson(result)}\n` : summarize(result, true));
    });
}
