import { clock, COARSE_MS } from '../../../base/clock.js';
import type { Recording } from '../../store/recording.js';
import { timeOf, type AuditEvent } from '../../../formats/audit/assemble.js';
import { numberOf, recordOf } from '../../../formats/audit/fields.js';
import { markerNonce } from '../audit/logins.js';
import type { Router } from '../audit/router.js';

const MAX_CLAIMS = 512;
const NO_SESSION = 2 ** 32 - 1;

interface Claim {
  /** Its run, once the session has closed. */
  owner: Recording | string;
  /** The wrapper's own word for its audit session. */
  ses?: number;
  openedMs: number;
  closedUs?: number;
}

/** Keeps a relayed session's records its own when its marker is lost, or is read only after its seal. */
export class Claims {
  /** The sessions whose marker has not come, by nonce. */
  private readonly awaited = new Map<string, Claim>();
  /** The audit sessions up to this one that no wrapper has claimed may be another lab's. */
  sharedUpTo = 0;
  private highestSes = 0;

  /** `disown` is told of each event that is left out because it may be another lab's. */
  constructor(
    private readonly router: Router,
    private readonly disown: (event: AuditEvent) => void,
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
    if (this.awaited.size > MAX_CLAIMS) this.awaited.delete(this.awaited.keys().next().value!);
  }

  hear(recording: Recording, ses: number): void {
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

  /** Takes an event of the lab's login uid, or of its canaries'. */
  route(event: AuditEvent, isCanary: boolean): void {
    const ses = numberOf(event, 'ses');
    if (ses > this.highestSes && ses !== NO_SESSION) this.highestSes = ses;
    if (!isCanary && this.awaited.size > 0 && event.records[0]!.type !== 'LOGIN' && this.claim(event, ses)) return;
    if (isCanary || ses > this.sharedUpTo || this.wasRelayed(ses)) this.router.route(event);
    else this.disown(event);
  }

  /** Another lab has used this login uid until now, and its open sessions keep it. */
  disownEarlierSessions(): void {
    this.sharedUpTo = this.highestSes;
  }

  /** Called before the router takes a waiting LOGIN for an unrecorded one. All is read up to `provenUs`. */
  sweep(provenUs: number): void {
    for (const login of this.router.held) this.takeWord(numberOf(login, 'ses'), timeOf(login));
    for (const [nonce, { closedUs = Infinity }] of this.awaited) if (closedUs < provenUs) this.awaited.delete(nonce);
  }

  private wasRelayed(ses: number): boolean {
    const owner = this.router.ownerOf(ses);
    return typeof owner === 'object' ? owner.opening.kind !== 'unrecorded' : owner !== undefined;
  }

  /** Returns true if the event was an awaited marker, which has been dealt with. */
  private claim(event: AuditEvent, ses: number): boolean {
    const call = recordOf(event, 'SYSCALL');
    const nonce = call && markerNonce(event, call);
    const claim = nonce === undefined ? undefined : this.awaited.get(nonce);
    if (!claim) {
      this.takeWord(ses, timeOf(event));
      return false;
    }
    this.awaited.delete(nonce!);
    if (typeof claim.owner === 'string') return this.router.adopt(ses, claim.owner);
    this.router.route(event);
    return true;
  }

  /** The marker comes before any other call of a new session, so such a call shows that it was lost. */
  private takeWord(ses: number, atMs: number): void {
    if (this.router.ownerOf(ses) !== undefined) return;
    const claims = [...this.awaited].filter(([, claim]) => claim.ses === ses);
    // Of two that name one audit session, either may be the liar.
    const [nonce, claim] = claims.length === 1 ? claims[0]! : [];
    if (claim && atMs >= claim.openedMs - COARSE_MS && this.router.adopt(ses, claim.owner)) this.awaited.delete(nonce!);
  }
}
