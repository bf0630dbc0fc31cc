import type { Command } from 'commander';
import type { AdminRequest } from '../../record/daemon/admin.js';
import { parseDuration } from '../../options/duration.js';
import { UsageError } from '../../base/errors.js';
import { isRunId } from '../../evidence/layout.js';
import { MAX_OBSERVE_MS } from '../../channel/policy/decision.js';
import { printable } from '../../base/printable.js';
import { forOption, tidy } from '../../options/parser.js';
import { choiceOf } from '../../options/words.js';
import { askSidecar } from '../admin-client.js';

const ACTIONS = ['observe', 'enforce', 'clear'] as const;
type Action = (typeof ACTIONS)[number];
type ModeRequest = Extract<AdminRequest, { type: Action | 'modes' }>;

function requestFor(run: string | undefined, action: Action | undefined, forMs: number | undefined): ModeRequest {
  if (run !== undefined && !isRunId(run)) throw new UsageError('BAD_ID', `${JSON.stringify(run)} is not a run id`);
  if (run !== undefined && !action)
    throw new UsageError('NO_MODE', `say what to do with ${run}: ${ACTIONS.join(', ')}`);
  if (action !== 'observe') {
    if (forMs !== undefined) throw new UsageError('BAD_EXPIRY', '--for goes with observe only');
    return action ? { type: action, run: run! } : { type: 'modes' };
  }
  if (forMs && forMs <= MAX_OBSERVE_MS) return { type: action, run: run!, forMs };
  throw new UsageError('BAD_EXPIRY', 'an observe override must lapse: give --for a duration above 0 and up to 72h');
}

export function define(command: Command): void {
  command
    .argument('[run]', 'with none, list the overrides', tidy)
    .argument('[mode]', ACTIONS.join(', '), forOption('the mode', choiceOf(ACTIONS)))
    .option(
      '--for <duration>',
      'when an observe override lapses: 30m, 8h, at most 72h',
      forOption('--for', parseDuration),
    )
    .option('--json', 'print one JSON object')
    .action(async (run: string | undefined, action: Action | undefined, options: { for?: number; json?: boolean }) => {
      const modes = await askSidecar<ModeRequest['type']>(requestFor(run, action, options.for));
      const lines = modes.overrides.map(({ run, mode, expiresAt }) =>
        printable(`${run}: ${mode}${expiresAt ? ` until ${expiresAt}` : ''}`),
      );
      console.log(options.json ? JSON.stringify(modes) : [`default: ${modes.defaultMode}`, ...lines].join('\n'));
    });
}
