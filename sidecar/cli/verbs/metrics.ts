import type { Command } from 'commander';
import { Counter, Gauge, Registry } from 'prom-client';
import type { Status } from '../../record/daemon/admin.js';
import { askSidecar } from '../admin-client.js';

function render({ health, gapTotals, sealed, openSessions, refusals }: Status): Promise<string> {
  const registers = [new Registry()];
  const add = (Kind: typeof Gauge | typeof Counter, name: string, help: string, value: number): void =>
    new Kind({ name: `aptl_capture_${name}`, help, registers }).inc(value);
  const addEach = <T>(
    Kind: typeof Gauge | typeof Counter,
    [name, label, help]: [string, string, string],
    values: Record<string, T>,
    valueOf: (value: T) => number,
  ): void => {
    const metric = new Kind({ name: `aptl_capture_${name}`, help, labelNames: [label], registers });
    for (const [key, value] of Object.entries(values)) metric.inc({ [label]: key }, valueOf(value));
  };
  const { sources, storage } = health;
  addEach(Gauge, ['source_up', 'source', '1 while the source is proven to work'], sources, ({ state }) =>
    Number(state === 'ok'),
  );
  addEach(Counter, ['gaps_total', 'source', 'Gap records written'], gapTotals, ({ gaps }) => gaps);
  addEach(
    Counter,
    ['lost_total', 'source', 'Bytes, packets or records in the gaps that have a count'],
    gapTotals,
    ({ counted }) => counted,
  );
  addEach(Counter, ['refusals_total', 'code', 'Connections refused on the control socket'], refusals, Number);
  add(Gauge, 'sessions_open', 'Sessions being relayed', openSessions);
  add(Counter, 'sessions_sealed_total', 'Sessions sealed', sealed);
  add(Gauge, 'storage_used_bytes', 'Evidence on the volume', storage.usedBytes);
  add(Gauge, 'storage_budget_bytes', 'APTL_CAPTURE_BUDGET', storage.budgetBytes);
  add(Gauge, 'storage_free_bytes', "Free space on the volume's file system", storage.freeBytes);
  return registers[0]!.metrics();
}

export function define(command: Command): void {
  command.action(async () => void process.stdout.write(await render(await askSidecar({ type: 'status' }))));
}
