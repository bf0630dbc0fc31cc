import { json } from 'node:stream/consumers';
import type { Command } from 'commander';
import { enterContainer, type Entry } from '../../labs/local/enter.js';

export function define(command: Command): void {
  command.action(async () => enterContainer((await json(process.stdin)) as Entry));
}
