import { Option, type Command } from 'commander';
import { exportSession, FORMATS } from '../../review/present/export/export.js';

export function define(command: Command): void {
  command
    .argument('<session-dir>', "a session's folder")
    .addOption(new Option('--format <format>', 'pcap is never redacted').choices(FORMATS).makeOptionMandatory())
    .option('-o, --output <file>', 'write this file, and not stdout')
    .option('--until <time>', 'end the text at this UTC time, or this far into the session, such as 90s')
    .option('--window', "with pcap: all of Kali's traffic in the session's time, and not only the session's own")
    .action(exportSession);
}
