import type { Settings } from '../../options/settings.js';
import type { Recording } from '../store/recording.js';
import type { SourceState, StateContext } from './state.js';

/** How the relay knows a session. A login that was never relayed has none. */
export interface Relayed {
  handle: number;
  nonce: string;
  openedUs: number;
  typed: Uint8Array;
  echoed: Uint8Array;
  /** `away` is set for a session that goes on after the sidecar was away. */
  request?: { away: object | null };
}

/** Who owns a record: an open session, or the run (by its id) whose closed session left a job running, or nobody. */
export type Owner = Recording | string | undefined;

export interface SourceContext extends StateContext {
  settings: Settings;
  /**
   * Whether the relay has sent calls that the recorder has not read. One may open a session, so a source then leaves
   * its records for a later turn.
   */
  isBehind(): boolean;
  /** Seals the open sessions, and starts the daemon again. */
  restart(reason: string): void;
  /** Opens a recording for a login that audit saw and no wrapper claimed. */
  openUnrecorded(ses: number, atMs: number): Recording | undefined;
  closeUnrecorded(recording: Recording): void;
}

export interface Source {
  /** One for each kind of record that it gives. */
  readonly states: readonly SourceState[];
  attach(recording: Recording, relayed?: Relayed): void;
  detach(recording: Recording): void;
  /** Stores all that has happened up to now, and updates the source's state by whether it could. It never rejects. */
  flush?(): Promise<void>;
  /** Called ten times a second. */
  tick?(): void;
  stop?(): Promise<void>;
}
