import type { Command } from 'commander';
import { plural } from '../../base/amounts.js';
import { attach, type Attachment } from '../../labs/attach/attach.js';
import { describeProtection } from '../../evidence/exposures.js';
import { printable, printableJson } from '../../base/printable.js';
import { readersWarning } from '../../record/witness/readers.js';
import { listOf } from '../../options/words.js';

function* describe(result: Attachment): Generator<string> {
  const { container, sidecar, volume, users, test, setAside, earlierConnections, exposed } = result;
  yield `${container} is attached. A test command as ${users[0]} was recorded as ${test.label}:`;
  for (const [source, cause] of Object.entries(test.sources)) {
    yield `  ${source.padEnd(8)}  ${cause === null ? 'works' : `does not work: ${cause}`}`;
  }
  if (!test.throughSshd)
    yield "sshd did not let the test's key in, so the test ran the wrapper directly. Log in once to check sshd.";
  for (const command of result.replacedForceCommands) yield `The wrapper now runs in place of: ${command}`;
  if (result.closeOnExit)
    yield 'A channel closes when its shell exits, without waiting for background jobs (APTL_CAPTURE_CLOSE_ON_EXIT).';
  if (setAside)
    yield `The other recorder is now ${setAside.name}, ${setAside.stopped ? 'stopped' : 'still running'}, with its evidence.`;
  if (earlierConnections > 0) {
    yield `Sessions on ${plural(earlierConnections, 'SSH connection')} that opened before now are not recorded, which is a gap: reconnect that client.`;
  }
  if (exposed) {
    yield `${container} has ${exposed.by.join(', ')}, so these protections are void, as its evidence will say:`;
    for (const name of exposed.voids) yield `  ${describeProtection(name)}`;
  }
  if (result.auditReaders.length > 0) yield `Warning: ${readersWarning(result.auditReaders)}`;
  yield `Evidence: the volume ${volume}. Copy it with: aptl-capture harvest --all --container ${sidecar}`;
}

export function define(command: Command): void {
  command
    .argument('<container>', 'a running container that has sshd and bash')
    .option('--user <names>', 'those who log in (default: the regular users, and root if it has a key)', listOf(String))
    .option('--json', 'print the result as one JSON object')
    .addHelpText(
      'after',
      '\nAPTL_CAPTURE_* variables are passed on to the recorder.\nExit status: 0 it records, even if a source does not; 1 it failed.',
    )
    .action(async (container: string, { user, json }: { user?: string[]; json?: boolean }) => {
      const result = await attach(container, user?.length ? user : undefined);
      console.log(json ? printableJson(result) : [...describe(result)].map(printable).join('\n'));
    });
}
