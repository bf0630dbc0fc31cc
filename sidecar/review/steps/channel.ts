// One SSH channel's terminal. A channel that went on after a restart of the sidecar is several attempts.
import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import type { LimitOf, Position } from '../../evidence/readers/cursor.js';
import { startOf } from '../../evidence/session.js';
import { describeDamage } from '../model/terminal/damage.js';
import { TerminalModel, type EnteredLine, type ShownLine } from '../model/terminal/model.js';
import type { ByteRange, TextStore } from './text-store.js';

/** A line of input. Times are epoch milliseconds: of its first key, and of its last. */
export interface Entry extends Pick<
  EnteredLine,
  'text' | 'ending' | 'exact' | 'prompt' | 'echoed' | 'hidden' | 'typedAhead'
> {
  index: number;
  session: string;
  at: Position;
  startedAt: number;
  time: number;
}

/** A displayed line, or a passage of several that have the same times. `range` has the last line end, and `text` does not. */
export interface Line {
  text: string;
  range: ByteRange;
  startedAt: number;
  time: number;
}

/** One reading of the attempts, in order. */
interface Pass {
  attempt: number;
  model?: TerminalModel;
}

/** Each method gives what has been recorded since its last call. `isOver` says that an attempt will grow no more. */
export class ChannelTerminal {
  /** Why some of it cannot be shown, for each attempt that `passages` has read to its end. */
  readonly damage: { session: Session; why: string }[] = [];
  /** From its first line to its last, in the store. */
  readonly range: ByteRange = [0, 0];
  /** What other channels have put in the store between its lines. */
  readonly foreign: ByteRange[] = [];
  private readonly entering: Pass = { attempt: 0 };
  private readonly showing: Pass & { passages?: Generator<ShownLine, void>; next?: ShownLine; isLast?: boolean } = {
    attempt: 0,
  };
  private entryCount = 0;
  /** The start of the unfinished line, if that has been given as a line. */
  private givenStart = '';

  constructor(
    readonly attempts: Session[],
    private readonly store: TextStore,
    private readonly limitOf: LimitOf,
  ) {}

  entries(isOver: (attempt: number) => boolean): Entry[] {
    const { entering: pass } = this;
    const entries: Entry[] = [];
    for (let session; (session = this.attempts[pass.attempt]); pass.attempt++, pass.model = undefined) {
      const [origin, isLive] = [startOf(session), !isOver(pass.attempt)];
      const model = (pass.model ??= new TerminalModel(session, this.limitOf));
      for (const line of [...model.input(isLive), ...model.unsettled]) {
        if ('index' in line) continue;
        const times = { startedAt: origin + line.startUs / 1000, time: origin + line.atUs / 1000 };
        const at = { file: join(session.folder, FILES.typescript), offset: line.offset };
        entries.push(Object.assign(line, times, { index: this.entryCount++, session: session.label, at }));
      }
      if (isLive) break;
    }
    return entries;
  }

  /** Those that had been finished by `upTo`. */
  *passages(isOver: (attempt: number) => boolean, upTo: number): Generator<Line> {
    const { showing: pass } = this;
    for (let session; (session = this.attempts[pass.attempt]);) {
      const [origin, isResumed] = [startOf(session), pass.passages !== undefined];
      const model = (pass.model ??= new TerminalModel(session, this.limitOf));
      if (!isResumed) pass.isLast = isOver(pass.attempt);
      pass.passages ??= model.shown(!pass.isLast);
      for (let shown; (shown = pass.next ?? pass.passages.next().value);) {
        const time = origin + shown.atUs / 1000;
        pass.next = time > upTo ? shown : undefined;
        if (pass.next) return;
        const isRest = this.givenStart !== '' && shown.text.startsWith(this.givenStart);
        const text = isRest ? shown.text.slice(this.givenStart.length) : shown.text;
        this.givenStart = '';
        yield {
          text,
          range: [this.add(text)[0], this.add('\n')[1]],
          startedAt: isRest ? time : origin + shown.startUs / 1000,
          time,
        };
      }
      pass.passages = undefined;
      if (!pass.isLast && !isResumed) return;
      if (!pass.isLast) continue;
      for (const each of model.damage) this.damage.push({ session, why: describeDamage(each) });
      pass.attempt++;
      pass.model = undefined;
    }
  }

  /** The line that is being written, once `passages` has given all before it. It is not in the store, and its range is empty. */
  unfinished(): Line | undefined {
    const { showing: pass, givenStart, range } = this;
    const line = pass.passages ? undefined : pass.model?.unfinished();
    if (!line) return undefined;
    const origin = startOf(this.attempts[pass.attempt]!);
    const [startedAt, time] = [origin + line.startUs / 1000, origin + line.atUs / 1000];
    const text = line.text.startsWith(givenStart) ? line.text.slice(givenStart.length) : line.text;
    return { text, range: [range[1], range[1]], startedAt: givenStart ? time : startedAt, time };
  }

  /** Gives the start of the unfinished line as a line of its own. */
  cutUnfinished(line: Line, index: number): Line {
    const text = line.text.slice(0, index);
    this.givenStart += text;
    return { ...line, text, range: this.add(text) };
  }

  private add(text: string): ByteRange {
    const { range } = this;
    const added = this.store.add(text);
    if (range[0] === range[1]) range[0] = added[0];
    else if (added[0] > range[1]) this.foreign.push([range[1], added[0]]);
    range[1] = added[1];
    return added;
  }
}
