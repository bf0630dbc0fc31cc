import { iso } from '../../base/clock.js';
import { SOURCES, type SourceName } from '../../evidence/layout.js';
import type { RecorderStatus } from '../recorder/recorder.js';
import type { SourceStatus } from '../sources/state.js';

export interface Health extends Omit<RecorderStatus, 'gapTotals' | 'sealed'> {
  status: 'ready' | 'degraded';
  /** The sources that are not ok, and `storage` if that is not. */
  degraded: string[];
}

/** A source counts as degraded, even if it works, while its records cannot be stored. */
export function healthOf({ sources, storage }: RecorderStatus, overflowingSinceMs: number | undefined): Health {
  const effective = (name: SourceName): SourceStatus => {
    if (sources[name].state !== 'ok') return sources[name];
    if (storage.state === 'full')
      return { state: 'degraded', reason: 'storage-full', cause: storage.cause, since: storage.since };
    if (name !== 'terminal' || overflowingSinceMs === undefined) return sources[name];
    return {
      state: 'degraded',
      reason: 'disk-slow',
      cause: 'the volume is slower than the sessions',
      since: iso(overflowingSinceMs),
    };
  };
  const all = Object.fromEntries(SOURCES.map((name) => [name, effective(name)])) as Health['sources'];
  const degraded = Object.entries({ ...all, storage }).flatMap(([name, { state }]) => (state === 'ok' ? [] : name));
  return { status: degraded.length > 0 ? 'degraded' : 'ready', degraded, sources: all, storage };
}

/** The ready file that APTL's checks read. */
export function readyText(readyAt: string, { sources, storage }: Health): string {
  const states = {
    auditd: sources.audit,
    procacct: sources.pacct,
    packets: sources.packets,
    terminal: sources.terminal,
    storage,
  };
  const lines = Object.entries(states).map(([key, { state }]) => `${key}=${state === 'ok' ? 'ok' : 'degraded'}\n`);
  return `ready_at=${readyAt.replace(/\.\d+/, '')}\n${lines.join('')}`;
}
