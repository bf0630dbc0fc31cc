import { Option, type Command } from 'commander';
import { parseDurationOrSeconds } from '../../options/duration.js';
import { parseFactor } from '../../options/numbers.js';
import { forOption } from '../../options/parser.js';
import { replay } from '../../review/present/replay.js';

export function define(command: Command): void {
  command
    .argument('<session-dir>', "a session's folder")
    .option('--speed <factor>', 'play this many times faster', forOption('--speed', parseFactor, 'BAD_SPEED'), 1)
    .addOption(
      new Option(
        '--idle-limit <duration>',
        'shorten longer pauses to this, in seconds or with a unit; 0 shows everything at once',
      )
        .argParser(forOption('--idle-limit', parseDurationOrSeconds))
        .default(2000, '2s'),
    )
    .option('--start <time>', 'skip to this UTC time, or this far into the session, such as 90s')
    .option('-f, --follow', 'show a live session as it goes on, until it is sealed')
    .action(replay);
}
