import type { Command } from 'commander';
import { plural } from '../../base/amounts.js';
import { detach, type Detachment } from '../../labs/attach/detach.js';
import { describeHarvest } from '../../evidence/harvest/harvest.js';
import { say } from '../../labs/local/say.js';
import { PATHS } from '../../base/paths.js';
import { printable, printableJson } from '../../base/printable.js';
import { tuneForEvidence } from '../v8-flags.js';
import { defaultStateDir } from '../../options/variables.js';

function* describe({ container, volume, lingeringConnections, putBack, unfinished }: Detachment): Generator<string> {
  if (lingeringConnections > 0) {
    yield `For ${plural(lingeringConnections, 'SSH connection')} still open, a script in ${PATHS.runtime} stands in for the wrapper. Remove it once they end.`;
  }
  if (putBack) yield `The other recorder is ${putBack} again.`;
  if (!unfinished) yield `${container} is detached. The volume ${volume} is kept.`;
}

export function define(command: Command): void {
  command
    .argument('<container>', 'a container that was attached, even if it has since been removed')
    .option('--state-dir <dir>', 'where to harvest to, also set by APTL_STATE_DIR', defaultStateDir())
    .option('--json', 'print the result as one JSON object')
    .addHelpText('after', '\nExit status: 0 detached; 1 something is left to do, after which it can be run again.')
    .hook('preAction', tuneForEvidence)
    .action(async (container: string, { stateDir, json }: { stateDir: string; json?: boolean }) => {
      const result = await detach(container, stateDir);
      const lines = [...describe(result)].map((line) => `${printable(line)}\n`).join('');
      process.stdout.write(
        json ? `${printableJson(result)}\n` : (result.harvest ? describeHarvest(result.harvest) : '') + lines,
      );
      for (const problem of result.harvest?.problems ?? []) say(problem);
      if (result.unfinished) say(`${result.unfinished}, then run detach again`);
      process.exitCode = Number(result.unfinished !== null);
    });
}
