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

/** Whose a record is: an open session's, else that of the run whose closed session left the job, else nobody's. */
export type Owner = Recording | string | undefined;

export interface SourceContext extends StateContext {
  settings: Settings;
  /** Whether a session may have opened that the recorder has yet to hear of. A source then leaves what it has read for a later turn. */
  isBehind(): boolean;
  /** Seals the open sessions, and starts the daemon again. */
  restart(reason: string): void;
  /** For a login that the kernel saw and no wrapper claimed. */
  openUnrecorded(ses: number, atMs: number): Recording | undefined;
  closeUnrecorded(recording: Recording): void;
}

export interface Source {
  /** One for each kind of record that it gives. */
  readonly states: readonly SourceState[];
  attach(recording: Recording, relayed?: Relayed): void;
  detach(recording: Recording): void;
  /** Writes all that has happened up to now, and so proves or disproves the source. It never rejects. */
  flush?(): Promise<void>;
  /** Called ten times a second. */
  tick?(): void;
  stop?(): Promise<void>;
}
