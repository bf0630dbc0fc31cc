import { join } from 'node:path';
import type { Command } from 'commander';
import { runBeside } from '../../labs/local/command.js';
import { withLab, type LabOptions } from '../../labs/local/lab.js';
import { say } from '../../labs/local/say.js';

export function define(command: Command): void {
  command
    .argument('[command...]', 'what to run beside the lab, with APTL_LAB_DIR set (default: a login to Kali)')
    .option('--dir <dir>', 'keep the evidence, the state and the logs here')
    .option('--no-witness', "leave the kernel's audit and accounting alone, and record without them")
    .passThroughOptions()
    .addHelpText(
      'after',
      `\nExample:\n  aptl-capture lab --dir lab -- sh -c 'ssh -F "$APTL_LAB_DIR/ssh_config" kali id'`,
    )
    .action(async ([file, ...args]: string[], options: LabOptions) => {
      process.exitCode = await withLab(options, (lab) => {
        if (file !== undefined) return runBeside(lab, [file, ...args]);
        const fate = options.dir === undefined ? ' until you log out (--dir keeps it)' : '';
        say(`the lab is up; its evidence is in ${join(lab.dir, 'captures')}${fate}`);
        return runBeside(lab, ['ssh', '-F', join(lab.dir, 'ssh_config'), 'kali']);
      });
    });
}
