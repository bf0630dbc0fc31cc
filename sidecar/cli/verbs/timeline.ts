import type { Command } from 'commander';
import { KINDS } from '../../review/analysis/row.js';
import { printTimeline } from '../../review/present/timeline/print.js';
import { limitHeapGrowth } from '../heap.js';

type Options = Partial<Record<'session' | 'kind' | 'host' | 'port' | 'path', string[]>> & {
  since?: string;
  until?: string;
  json?: boolean;
};

const each = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const list = (value: string, earlier: string[] = []): string[] => [...earlier, ...value.split(',')];

const LEGEND = `
TIE says how a row is tied to its session:
  id      by an identifier: the session's id, or the kernel's audit session
  rule    by a rule, such as a flow that matches an audited connect
  window  only by time: the sessions named are candidates
  none    a gap, or a record that no session owns`;

export function define(command: Command): void {
  command
    .argument('<path>', 'a session, a harvested run or a volume')
    .option('--session <ids>', 'only these sessions, and rows that they are candidates for', list)
    .option('--kind <kinds>', `only these of ${KINDS.join(', ')} (default: all but claim)`, list)
    .option('--since <time>', 'from this UTC time, or +DURATION after the first session opened')
    .option('--until <time>', 'up to this time')
    .option('--host <addresses>', 'connections and flows with these addresses or networks', list)
    .option('--port <ports>', 'connections and flows to these ports', list)
    .option('--path <path>', 'changes to this file, or under this folder (may be repeated)', each)
    .option('--json', 'print one JSON object for each row')
    .addHelpText('after', LEGEND)
    .hook('preAction', limitHeapGrowth)
    .action((folder: string, { session, kind, host, port, path, ...rest }: Options) =>
      printTimeline(folder, { sessions: session, kinds: kind, hosts: host, ports: port, paths: path, ...rest }),
    );
}
