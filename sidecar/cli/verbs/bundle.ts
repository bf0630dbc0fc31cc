import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { SECRETS_WARNING, writeBundle } from '../../review/present/bundle.js';
import { summarize } from '../../evidence/verify/summary.js';
import { tuneForEvidence } from '../v8-flags.js';

export function define(command: Command): void {
  command
    .argument('<run-dir>', 'a harvested run, or a run on a volume')
    .requiredOption('-o, --output <file>', 'the archive to write, a .tar.gz')
    .option('--key <file>', 'PEM public keys to trust (default: those that harvest pinned in the state folder)')
    .addHelpText('after', '\nExit status: 0 written, even if incomplete; 1 an error, or written but altered.')
    .hook('preAction', tuneForEvidence)
    .action(async (path: string, { output, key }: { output: string; key?: string }) => {
      const verification = await writeBundle(path, output, key);
      process.exitCode = Number(verification.verdict === 'altered');
      process.stderr.write(`${summarize(verification)}Wrote ${printable(output)}\n${SECRETS_WARNING}\n`);
    });
}
