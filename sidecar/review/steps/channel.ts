// One SSH channel's terminal. A channel that went on after a restart of the sidecar is several attempts.
import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import type { LimitOf, Position } from '../../evidence/readers/cursor.js';
import { startOf } from '../../evidence/session.js';
import { describeDamage } from '../model/terminal/damage.js';
import { TerminalModel, type EnteredLine } from '../model/terminal/model.js';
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

/** A displayed line, which is now in the store, with its line end. */
export interface Line {
  text: string;
  range: ByteRange;
  startedAt: number;
  time: number;
}

export function channelsOf(sessions: Session[]): Session[][] {
  const channels = new Map<string, Session[]>();
  for (const session of sessions) {
    const key = `${session.run} ${session.opening?.channel ?? session.folder}`;
    if (!channels.get(key)?.push(session)) channels.set(key, [session]);
  }
  return [...channels.values()];
}

export class ChannelTerminal {
  /** Why some of it cannot be shown, once `lines` has been read. */
  readonly damage: { session: Session; why: string }[] = [];

  constructor(
    readonly attempts: Session[],
    readonly store: TextStore,
    private readonly limitOf: LimitOf,
  ) {}

  entries(): Entry[] {
    const entries: Entry[] = [];
    for (const session of this.attempts) {
      const [origin, file] = [startOf(session), join(session.folder, FILES.typescript)];
      for (const { offset, startUs, atUs, ...facts } of this.modelOf(session).input()) {
        const times = { startedAt: origin + startUs / 1000, time: origin + atUs / 1000 };
        const place = { index: entries.length, session: session.label, at: { file, offset } };
        entries.push({ ...facts, ...times, ...place });
      }
    }
    return entries;
  }

  *lines(): Generator<Line> {
    for (const session of this.attempts) {
      const [origin, model] = [startOf(session), this.modelOf(session)];
      for (const event of model.read()) {
        if (event.kind !== 'line' || event.erased) continue;
        const { text, startUs, atUs } = event;
        yield {
          text,
          range: this.store.add(`${text}\n`),
          startedAt: origin + startUs / 1000,
          time: origin + atUs / 1000,
        };
      }
      for (const each of model.damage) this.damage.push({ session, why: describeDamage(each) });
    }
  }

  private modelOf(session: Session): TerminalModel {
    return new TerminalModel(session, this.limitOf);
  }
}
