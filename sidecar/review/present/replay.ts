import { constants } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseDuration } from '../../options/duration.js';
import { UsageError } from '../../base/errors.js';
import { isFile } from '../../evidence/files.js';
import { FILES } from '../../evidence/layout.js';
import { readCommand, readSession } from '../../evidence/session.js';
import { warn, writeOut } from './output.js';
import { redactorFor } from '../redact/learn.js';
import { Display, type DisplayEvent } from '../redact/terminal/display.js';
import { openRecording, parseMoment, warnIfIncomplete } from './recording.js';
import { RESET } from '../model/terminal/sanitize.js';

const POLL_MS = 50;
const MAX_HELD = 64 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SCREEN_SWITCH = /\x1b\[\?(?:47|1047|1049)[hl]/g;

export interface ReplayOptions {
  speed: string;
  idleLimit: string;
  start?: string;
  follow?: boolean;
}

interface Pace {
  speed: number;
  idleLimitUs: number;
  /** What came before is shown at once, so that the screen is as it was. */
  startUs: number;
}

/** The viewer's terminal, which is left as it was found however the replay ends. */
class Viewer {
  #held = '';
  #restore = RESET;
  #atLineStart = true;

  constructor() {
    if (!process.stdout.isTTY) return;
    process.once('exit', () => this.restore());
    for (const signal of ['SIGINT', 'SIGTERM'] as const)
      process.once(signal, () => process.exit(128 + constants.signals[signal]));
  }

  async play(events: Iterable<DisplayEvent>, { speed, idleLimitUs, startUs }: Pace): Promise<void> {
    let due: number | undefined;
    let previousUs = startUs;
    try {
      for (const event of events) {
        if (event.kind !== 'output') continue;
        if (event.atUs > previousUs) {
          // Each wait aims at a fixed time, so that the timers' lateness does not add up.
          due = (due ?? performance.now()) + Math.min((event.atUs - previousUs) / speed, idleLimitUs) / 1000;
          previousUs = event.atUs;
          if (due - performance.now() >= 1) {
            await this.#flush();
            await sleep(Math.min(due - performance.now(), LONGEST_TIMER_MS));
          }
        }
        this.#held += event.text;
        if (this.#held.length >= MAX_HELD) await this.#flush();
      }
    } finally {
      await this.#flush();
    }
  }

  restore(): void {
    if (process.stdout.isTTY && this.#restore) process.stdout.write(this.#restore + (this.#atLineStart ? '' : '\n'));
    this.#restore = '';
  }

  async #flush(): Promise<void> {
    const text = this.#held;
    if (text === '') return;
    this.#held = '';
    const screen = text.match(SCREEN_SWITCH)?.at(-1);
    if (screen) this.#restore = (screen.endsWith('h') ? screen.replace('h', 'l') : '') + RESET;
    this.#atLineStart = text.endsWith('\n');
    await writeOut([text]);
  }
}

function parseSpeed(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new UsageError('BAD_SPEED', `--speed ${JSON.stringify(text)}: give a number above 0, such as 0.5 or 4`);
}

export async function replay(path: string, options: ReplayOptions): Promise<void> {
  const { evidence, session } = openRecording(path);
  const pace = {
    speed: parseSpeed(options.speed),
    idleLimitUs: 1000 * parseDuration(options.idleLimit.replace(/^[\d.]+$/, '$&s')),
    startUs: options.start ? parseMoment('--start', options.start, session) : options.follow ? Infinity : 0,
  };
  const isOpen = (): boolean =>
    isFile(join(session.folder, FILES.events)) && !isFile(join(session.folder, FILES.manifest));
  if (options.follow && isOpen() && evidence.runs[0]?.harvested) {
    throw new UsageError(
      'NOT_LIVE',
      `${path} is a harvested copy, which does not grow: follow the session on its volume`,
    );
  }
  const redactor = redactorFor(evidence, options.follow ? session : undefined);
  const command = readCommand(session);
  if (command) warn(`replaying: ${redactor.text(command)}`);

  const [display, viewer] = [new Display(session, redactor), new Viewer()];
  for (let live = true; live; pace.startUs = Infinity) {
    live = Boolean(options.follow) && isOpen();
    await viewer.play(display.events(live), pace);
    if (live) await sleep(POLL_MS);
  }
  viewer.restore();
  warnIfIncomplete(readSession(session.folder, session.place), evidence);
}
