import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { clock } from '../../base/clock.js';
import { PATHS } from '../../base/paths.js';
import { lineOf, type Held, type Request } from '../../evidence/follow/protocol.js';
import { Sender } from '../../evidence/follow/sender.js';
import { readVariable } from '../../options/variables.js';
import { tuneForEvidence } from '../v8-flags.js';

/** An engine may keep stdin open after its client has gone. A client that was only slow connects again. */
const IDLE_LIMIT_MS = 120_000;
const OOM_SCORE = '/proc/self/oom_score_adj';

/** The sidecar's memory limit covers this process too, and the recorder must not pay for it. */
function spareTheRecorder(): void {
  tuneForEvidence();
  setFlagsFromString('--semi-space-growth-factor=1');
  try {
    writeFileSync(OOM_SCORE, '1000');
  } catch {
    // Only Linux has it.
  }
}

export function define(command: Command): void {
  command.argument('[volume]').action(async (volume = readVariable('APTL_CAPTURE_ROOT') ?? PATHS.captures) => {
    spareTheRecorder();
    const sender = new Sender(volume);
    const idle = setTimeout(() => process.exit(), IDLE_LIMIT_MS).unref();
    process.stdout.write(lineOf({ now: clock.wallMs() }));
    for await (const line of createInterface({ input: process.stdin })) {
      const message = JSON.parse(line) as Held | Request;
      if (Array.isArray(message)) sender.hold(message);
      else {
        for await (const piece of sender.batch(message)) {
          await new Promise((resolve) => process.stdout.write(piece, resolve));
          idle.refresh();
        }
      }
    }
  });
}
