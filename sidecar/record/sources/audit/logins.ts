import { MARKER_PREFIX } from '../../../linux/marker.js';
import type { AuditEvent, AuditRecord } from '../../../formats/audit/assemble.js';
import { recordOf, textField } from '../../../formats/audit/fields.js';
import { syscallFieldsOf } from '../../../formats/audit/records.js';
import type { SavedLogins } from './saved-logins.js';

const MAX_LOGINS = 65_536;

/** The nonce in a marker's path. Undefined for any other exec. */
export function markerNonce(event: AuditEvent, call: AuditRecord): string | undefined {
  const path = syscallFieldsOf(call).success === false ? recordOf(event, 'PATH') : undefined;
  const name = path && textField(path, 'name');
  return name?.startsWith(MARKER_PREFIX) ? name.slice(MARKER_PREFIX.length) : undefined;
}

/** What is known of one audit session. */
interface Login {
  /** The process that logged in. No other can claim the session. */
  pid?: number;
  /** The wrapper's executable, until the wrapper exits. */
  wrapper?: string;
  /** The wrapper's child has yet to become the shell. */
  starting?: boolean;
  /** The run of its last recording, for the jobs that it may have left. */
  run?: string;
  /**
   * How many sweeps of silence seal its unrecorded session. Set only while no wrapper has claimed it, and its first
   * process has not exited.
   */
  silenceLimit?: number;
}

/**
 * The lab's logins, by audit session. Later records of one that has been forgotten are still stored, without an owner.
 */
export class Logins {
  private readonly logins = new Map<number, Login>();

  constructor(
    private readonly isOpen: (ses: number) => boolean,
    private readonly saved?: SavedLogins,
  ) {
    for (const { ses, ...login } of saved?.read() ?? []) this.logins.set(ses, login);
    this.saveAll();
  }

  get(ses: number): Login | undefined {
    return this.logins.get(ses);
  }

  remember(ses: number, login: Login): void {
    if (this.logins.set(ses, login).size <= MAX_LOGINS) return this.saved?.add({ ses, ...login });
    for (const old of [...this.logins.keys()].slice(0, MAX_LOGINS / 8)) if (!this.isOpen(old)) this.logins.delete(old);
    this.saveAll();
  }

  private saveAll(): void {
    this.saved?.replace([...this.logins].map(([ses, login]) => ({ ses, ...login })));
  }
}
