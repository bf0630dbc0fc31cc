import { join } from 'node:path';
import type { Command } from 'commander';
import type { Health } from '../../record/daemon/health.js';
import { messageOf } from '../../base/errors.js';
import { readable } from '../../linux/host.js';
import { PATHS } from '../../base/paths.js';
import { printable } from '../../base/printable.js';
import { readersWarning } from '../../record/witness/readers.js';
import { askSidecar } from '../admin-client.js';
import { readVariable } from '../../options/variables.js';

/** With Node's start, a probe of a hung sidecar ends within 2 s. */
const ANSWER_LIMIT_MS = 1600;

/** From the witness's status, without its schema: a probe does not load zod. */
function auditReaders(): { auditReaders?: string[] } {
  const text = readable(join(readVariable('APTL_CAPTURE_SPOOL') ?? PATHS.spool, 'status.json'));
  try {
    const { readers } = (JSON.parse(text) as { audit: { readers: string[] } }).audit;
    return readers.length > 0 ? { auditReaders: readers } : {};
  } catch {
    return {};
  }
}

function describe({ status, degraded, sources, storage, auditReaders }: Health & { auditReaders?: string[] }): string {
  const lines = Object.entries({ ...sources, storage }).map(
    ([name, { state, since, cause }]) =>
      `  ${name.padEnd(8)}  ${state.padEnd(8)}  since ${since}${cause ? `  ${cause}` : ''}`,
  );
  if (auditReaders) lines.push(printable(`Warning: ${readersWarning(auditReaders)}`));
  return [degraded.length > 0 ? `${status}: ${degraded.join(', ')}` : status, ...lines].join('\n');
}

export function define(command: Command): void {
  command
    .option('--json', 'print one JSON object')
    .option('--strict', 'exit 1 when degraded too')
    .addHelpText('after', '\nExit status: 0 when ready or degraded, 1 when failed.')
    .action(async ({ json, strict }: { json?: boolean; strict?: boolean }) => {
      const health = await askSidecar({ type: 'status' }, ANSWER_LIMIT_MS).then(
        ({ health }) => ({ ...health, ...(health.sources.audit.reason !== 'no-witness' && auditReaders()) }),
        (error) => ({ status: 'failed' as const, cause: messageOf(error) }),
      );
      const text = json
        ? JSON.stringify(health)
        : health.status === 'failed'
          ? `failed: ${health.cause}`
          : describe(health);
      process.stdout.write(`${text}\n`);
      process.exitCode = health.status === 'failed' || (strict && health.status !== 'ready') ? 1 : 0;
    });
}
