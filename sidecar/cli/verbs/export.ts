import type { Command } from 'commander';
import { forOption } from '../../options/parser.js';
import { parseSize } from '../../options/size.js';
import { choiceOf } from '../../options/words.js';
import { exportEvidence } from '../../review/present/export/export.js';
import { FORMAT_NAMES } from '../../review/present/export/formats.js';
import { tuneForEvidence } from '../v8-flags.js';

export function define(command: Command): void {
  command
    .argument('<path>', 'a session, a run, a state folder or a volume; for asciicast, text and pcap, one session')
    .requiredOption(
      '--format <format>',
      `one of ${FORMAT_NAMES.join(', ')}. Packets are never redacted`,
      forOption('--format', choiceOf(FORMAT_NAMES)),
    )
    .option('-o, --output <file>', 'write this file, and not stdout')
    .option('--key <file>', 'the public key to trust, as for verify')
    .option(
      '--max-size <size>',
      'with markdown: shorten outputs, and then effects, to fit a size such as 200kB',
      forOption('--max-size', parseSize),
    )
    .option('--until <time>', 'end the text at this UTC time, or this far into the session, such as 90s')
    .option('--window', "with pcap: all of Kali's traffic in the session's time, and not only the session's own")
    .hook('preAction', tuneForEvidence)
    .action(exportEvidence);
}
