import type { Command } from 'commander';
import { replay } from '../../review/present/replay.js';

export function define(command: Command): void {
  command
    .argument('<session-dir>', "a session's folder")
    .option('--speed <factor>', 'play this many times faster', '1')
    .option('--idle-limit <duration>', 'shorten longer pauses to this; 0 shows everything at once', '2s')
    .option('--start <time>', 'skip to this UTC time, or this far into the session, such as 90s')
    .option('-f, --follow', 'show a live session as it goes on, until it is sealed')
    .action(replay);
}
