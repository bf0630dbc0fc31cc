import { UNSET_ID } from '../../../base/kernel-ids.js';
import { dropOldest } from '../../../base/drop-oldest.js';
import { clock, COARSE_MS } from '../../../base/clock.js';
import type { Recording } from '../../store/recording.js';
import { timeOf, type AuditEvent } from '../../../formats/audit/assemble.js';
import { recordOf } from '../../../formats/audit/fields.js';
import { actorOf } from '../audit/actor.js';
import { markerNonce } from '../audit/logins.js';
import type { Router } from '../audit/router.js';

const MAX_CLAIMS = 512;

interface Claim {
  /** Its run, once the session has closed. */
  owner: Recording | string;
  /** The audit session that the wrapper itself reported. That comes from Kali, so it may be false. */
  ses?: number;
  openedMs: number;
  closedUs?: number;
}

/**
 * Ties a relayed session to its audit session when its wrapper's marker is lost, or is read only after its seal. It
 * also leaves out audit sessions that may be another lab's.
 */
export class WrapperClaims {
  /** The sessions whose marker has not come, by nonce. */
  private readonly awaited = new Map<string, Claim>();
  /** The audit sessions up to this one that no wrapper has claimed may be another lab's. */
  sharedUpTo = 0;
  private highestSes = 0;

  /** `leaveOut` is told of each event that is left out because it may be another lab's. */
  constructor(
    private readonly router: Router,
    private readonly leaveOut: (event: AuditEvent) => void,
  ) {}

  get saved(): [nonce: string, run: string][] {
    return [...this.awaited].map(([nonce, { owner }]) => [
      nonce,
      typeof owner === 'string' ? owner : owner.opening.run,
    ]);
  }

  restore(saved: [nonce: string, run: string][]): void {
    for (const [nonce, owner] of saved) this.awaited.set(nonce, { owner, openedMs: 0, closedUs: clock.monotonicUs() });
  }

  expect(nonce: string, recording: Recording): void {
    this.router.expect(nonce, recording);
    this.awaited.set(nonce, { owner: recording, openedMs: Date.parse(recording.opening.openedAt) });
    dropOldest(this.awaited, MAX_CLAIMS);
  }

  /** Notes the audit session that a wrapper says it has. */
  noteReport(recording: Recording, ses: number): void {
    for (const claim of this.awaited.values()) if (claim.owner === recording) claim.ses ??= ses;
  }

  /** Returns whether the recording had an audit session. */
  close(recording: Recording): boolean {
    for (const claim of this.awaited.values()) {
      if (claim.owner === recording)
        Object.assign(claim, { owner: recording.opening.run, closedUs: clock.monotonicUs() });
    }
    return this.router.forget(recording);
  }

  /** Takes an event of the lab's login uid, or of its markers'. */
  route(event: AuditEvent, isMarker: boolean): void {
    const { ses } = actorOf(event);
    if (ses > this.highestSes && ses !== UNSET_ID) this.highestSes = ses;
    if (!isMarker && this.awaited.size > 0 && event.records[0]!.type !== 'LOGIN' && this.takeMarker(event, ses)) return;
    if (isMarker || ses > this.sharedUpTo || this.wasRelayed(ses)) this.router.route(event);
    else this.leaveOut(event);
  }

  /**
   * Called when another lab is found to have used this login uid. Its open sessions keep that uid, so no audit session
   * so far can be trusted unless a wrapper has claimed it.
   */
  distrustEarlierSessions(): void {
    this.sharedUpTo = this.highestSes;
  }

  /**
   * Called before the router treats a waiting LOGIN as an unrecorded login. Every event up to `provenUs` has been read.
   */
  sweep(provenUs: number): void {
    for (const login of this.router.held) this.tieByReport(actorOf(login).ses, timeOf(login));
    for (const [nonce, { closedUs = Infinity }] of this.awaited) if (closedUs < provenUs) this.awaited.delete(nonce);
  }

  private wasRelayed(ses: number): boolean {
    const owner = this.router.ownerOf(ses);
    return typeof owner === 'object' ? owner.opening.kind !== 'unrecorded' : owner !== undefined;
  }

  /** Returns true if the event was an awaited marker, which has been dealt with. */
  private takeMarker(event: AuditEvent, ses: number): boolean {
    const call = recordOf(event, 'SYSCALL');
    const nonce = call && markerNonce(event, call);
    const claim = nonce === undefined ? undefined : this.awaited.get(nonce);
    if (!claim) {
      this.tieByReport(ses, timeOf(event));
      return false;
    }
    this.awaited.delete(nonce!);
    if (typeof claim.owner === 'string') return this.router.adopt(ses, claim.owner);
    this.router.route(event);
    return true;
  }

  /**
   * Ties an audit session to the wrapper that reported it. A wrapper's marker comes before any other call of its
   * session, so such a call shows that the marker was lost.
   */
  private tieByReport(ses: number, atMs: number): void {
    if (this.router.ownerOf(ses) !== undefined) return;
    const claims = [...this.awaited].filter(([, claim]) => claim.ses === ses);
    // If two wrappers report the same audit session, there is no telling which is right.
    const [nonce, claim] = claims.length === 1 ? claims[0]! : [];
    if (claim && atMs >= claim.openedMs - COARSE_MS && this.router.adopt(ses, claim.owner)) this.awaited.delete(nonce!);
  }
}
