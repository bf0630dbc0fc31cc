import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { statusOfSignal } from '../../base/exit-status.js';
import { UsageError } from '../../base/errors.js';
import { isFile } from '../../evidence/files.js';
import { FILES } from '../../evidence/layout.js';
import { readCommand, readSession } from '../../evidence/session.js';
import { RESET } from '../model/terminal/sanitize.js';
import type { Redacted } from '../redact/redacted.js';
import type { DisplayEvent } from '../redact/terminal/display.js';
import { own, slice, words } from '../redact/words.js';
import { isTerminal, warn, writeNow, writeOut } from './output.js';
import { openRecording, parseMoment, warnIfIncomplete } from './recording.js';
import { Review } from './review.js';

const POLL_MS = 50;
const MAX_HELD = 64 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SCREEN_SWITCH = /\x1b\[\?(?:47|1047|1049)[hl]/g;

export interface ReplayOptions {
  speed: number;
  /** In milliseconds. */
  idleLimit: number;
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
  #held = own('');
  #restore: Redacted | undefined = own(RESET);
  #atLineStart = true;

  constructor() {
    if (!isTerminal()) return;
    process.once('exit', () => this.restore());
    for (const signal of ['SIGINT', 'SIGTERM'] as const)
      process.once(signal, () => process.exit(statusOfSignal(signal)));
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
        this.#held = words`${this.#held}${event.text}`;
        if (this.#held.length >= MAX_HELD) await this.#flush();
      }
    } finally {
      await this.#flush();
    }
  }

  restore(): void {
    if (isTerminal() && this.#restore) writeNow(words`${this.#restore}${own(this.#atLineStart ? '' : '\n')}`);
    this.#restore = undefined;
  }

  async #flush(): Promise<void> {
    const text = this.#held;
    if (text === '') return;
    this.#held = own('');
    const screen = [...text.matchAll(SCREEN_SWITCH)].at(-1);
    if (screen) {
      const mode = slice(text, screen.index, screen.index + screen[0].length - 1);
      this.#restore = screen[0].endsWith('h') ? words`${mode}l${own(RESET)}` : own(RESET);
    }
    this.#atLineStart = text.endsWith('\n');
    await writeOut({ text: [text] });
  }
}

export async function replay(path: string, { speed, idleLimit, start, follow }: ReplayOptions): Promise<void> {
  const { subject, session } = await openRecording(path);
  const startUs = start ? parseMoment('--start', start, session).fromUs : follow ? Infinity : 0;
  const pace = { speed, idleLimitUs: 1000 * idleLimit, startUs };
  const isOpen = (): boolean =>
    isFile(join(session.folder, FILES.events)) && !isFile(join(session.folder, FILES.manifest));
  if (follow && isOpen() && subject.evidence.runs[0]?.harvested) {
    throw new UsageError(
      'NOT_LIVE',
      `${path} is a harvested copy, which does not grow: follow the session on its volume`,
    );
  }
  const review = new Review(subject, follow ? session : undefined);
  const command = readCommand(session);
  if (command) warn(words`replaying: ${review.redactor.text(command)}`);

  const [display, viewer] = [review.display(session), new Viewer()];
  for (let live = true; live; pace.startUs = Infinity) {
    live = Boolean(follow) && isOpen();
    await viewer.play(display.events(live), pace);
    if (live) await sleep(POLL_MS);
  }
  viewer.restore();
  review.warnOfDamage(session, display);
  warnIfIncomplete(review, readSession(session.folder, session.place));
}
