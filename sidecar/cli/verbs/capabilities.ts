import type { Command } from 'commander';
import { capabilitiesOf } from '../../record/daemon/capabilities.js';
import { describeExposed } from '../../evidence/exposures.js';
import { askSidecar } from '../admin-client.js';

export function define(command: Command): void {
  command.option('--json', 'print one JSON object').action(async ({ json }: { json?: boolean }) => {
    const capabilities = capabilitiesOf(await askSidecar({ type: 'status' }));
    if (json) return console.log(JSON.stringify(capabilities));
    for (const [name, channel] of Object.entries(capabilities.channels)) {
      console.log(`${name}: ${channel.recording ? channel.records : `not recording: ${channel.cause}`}`);
      for (const [limit, value] of Object.entries(channel.limits)) console.log(`  ${limit}: ${value}`);
      for (const effect of channel.observerEffects) console.log(`  observer effect: ${effect}`);
    }
    if (capabilities.exposed) console.log(describeExposed(capabilities.exposed));
  });
}
