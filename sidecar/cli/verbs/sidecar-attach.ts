import { json } from 'node:stream/consumers';
import type { Command } from 'commander';
import { askSidecar } from '../admin-client.js';

/** Reads the SSH connections that were open before the attach from stdin, and prints the sidecar's status. */
export function define(command: Command): void {
  command.action(async () => {
    await askSidecar({ type: 'earlier', connections: (await json(process.stdin)) as string[] });
    console.log(JSON.stringify(await askSidecar({ type: 'status' })));
  });
}
