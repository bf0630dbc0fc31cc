import { readFileSync } from 'node:fs';
import { UNSET_ID } from '../../sidecar/base/kernel-ids.js';
import { unlessMissing } from '../../sidecar/base/errors.js';
import { markHere, prepareLogin } from '../../sidecar/linux/marker.js';
import { randomHex } from '../../sidecar/linux/process.js';

/**
 * The kernel's audit session, which the shell and all that it starts inherit. The sidecar learns which one is this
 * channel's from a marker: an audited call that carries the nonce of the last `open`.
 */
export class AuditSession {
  /** This opens a file that is root's once the process is undumpable, so make the object before that. */
  private readonly logIn = prepareLogin();
  private nonce = '';

  newNonce(): string {
    return (this.nonce = randomHex(16));
  }

  /** There is no login uid until a sidecar has run. */
  begin(loginUid: number | undefined): void {
    if (loginUid !== undefined) this.logIn(loginUid);
    this.sendMarker();
  }

  sendMarker(): void {
    markHere(this.nonce);
  }

  readId(): number | undefined {
    const id = Number(unlessMissing(() => readFileSync('/proc/thread-self/sessionid', 'latin1')));
    return id < UNSET_ID ? id : undefined;
  }
}
