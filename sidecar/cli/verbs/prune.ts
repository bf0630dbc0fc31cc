import type { Command } from 'commander';
import { parseDuration } from '../../options/duration.js';
import { forOption } from '../../options/parser.js';
import { askSidecar } from '../admin-client.js';

const ANSWER_LIMIT_MS = 600_000;

export function define(command: Command): void {
  command
    .requiredOption(
      '--older-than <duration>',
      'remove what was sealed longer ago than this: 12h, 30d',
      forOption('--older-than', parseDuration),
    )
    .option('--dry-run', 'list it, and remove nothing')
    .action(async ({ olderThan, dryRun = false }: { olderThan: number; dryRun?: boolean }) => {
      const pruned = await askSidecar({ type: 'prune', olderThanMs: olderThan, dryRun }, ANSWER_LIMIT_MS);
      const verb = dryRun ? 'would remove' : 'removed';
      const bytes = pruned.reduce((sum, entry) => sum + entry.bytes, 0);
      console.log(
        [...pruned.map(({ path }) => `${verb} ${path}`), `${verb} ${pruned.length} in all, ${bytes} bytes`].join('\n'),
      );
    });
}
