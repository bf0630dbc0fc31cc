import { json } from 'node:stream/consumers';
import { Argument, type Command } from 'commander';
import * as steps from '../../../kali/attach/steps.js';

export function define(command: Command): void {
  command.addArgument(new Argument('<step>').choices(Object.keys(steps))).action(async (step: keyof typeof steps) => {
    console.log(JSON.stringify((await steps[step]((await json(process.stdin)) as never)) ?? null));
  });
}
