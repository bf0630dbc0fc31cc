import type { Recording } from '../../store/recording.js';
import type { Owner, SourceContext } from '../source.js';
import { timeOf, type AuditEvent, type AuditRecord } from '../../../formats/audit/assemble.js';
import { field, numberIn, recordOf } from '../../../formats/audit/fields.js';
import { recipientsOf } from '../../../formats/audit/signal-call.js';
import { actorOf, type Actor } from './actor.js';
import { Logins, markerNonce } from './logins.js';
import { KEYS } from './rules.js';
import type { SavedLogins } from './saved-logins.js';
import { Selection } from './selection.js';

/**
 * How long a LOGIN waits for its wrapper's marker, which normally follows at once. An unrecorded login is sealed after
 * the same time without events.
 */
const SILENCE_SWEEPS = 5;
/** Each time that an unrecorded login is heard from again, the silence that seals it doubles, up to this. */
const MAX_SILENCE_SWEEPS = 3600;
const PROCESS_KEYS = new Set<string | undefined>([KEYS.fork, KEYS.exit, KEYS.pid, KEYS.signal]);

export interface RouterEvents {
  /** Unless a session owns it, the event belongs in `_audit/`. */
  store(owner: Owner, event: AuditEvent): void;
  /** Every call of the lab's, whether or not it is stored. */
  call(owner: Owner, event: AuditEvent): void;
  /** Audit has seen this process make a call in this audit session. */
  sawProcess(pid: number, ses: number, atMs: number): void;
  /**
   * A signal has reached this process, which is in this audit session. It may be a zombie, which has been accounted
   * already.
   */
  sawSignalled(pid: number, ses: number, atMs: number): void;
  /** An exec of a marker under the sidecar's own login uid, which is the one after the lab's. */
  marker(nonce: string, pid: number): void;
}

/** Decides whose each event is, by the login uid and audit session that the kernel put in it. */
export class Router {
  private readonly owners = new Map<number, Recording>();
  private readonly sessions = new Map<Recording, number>();
  private readonly logins: Logins;
  /** The sessions whose wrapper's marker has not come, by its nonce. */
  private readonly expected = new Map<string, Recording>();
  private readonly unclaimed = new Map<number, { event: AuditEvent; sweeps: number }>();
  /** The open recordings of unrecorded logins, and for how many sweeps each has had no event. */
  private readonly unrecorded = new Map<Recording, number>();
  private readonly selection = new Selection();

  constructor(
    private readonly loginUid: number,
    private readonly context: Pick<SourceContext, 'openUnrecorded' | 'closeUnrecorded'>,
    private readonly events: RouterEvents,
    saved?: SavedLogins,
  ) {
    this.logins = new Logins((ses) => this.owners.has(ses) || this.unclaimed.has(ses), saved);
  }

  /** LOGIN events that wait for a wrapper's claim. */
  get held(): AuditEvent[] {
    return [...this.unclaimed.values()].map(({ event }) => event);
  }

  ownerOf(ses: number): Owner {
    return this.owners.get(ses) ?? this.logins.get(ses)?.run;
  }

  expect(nonce: string, recording: Recording): void {
    this.expected.set(nonce, recording);
  }

  /** Gives an audit session that has no owner to a relayed session whose marker was lost, or to a closed one's run. */
  adopt(ses: number, owner: Recording | string): boolean {
    const wasUnrecorded = this.logins.get(ses)?.silenceLimit !== undefined && !this.unclaimed.has(ses);
    if (wasUnrecorded || this.ownerOf(ses) !== undefined) return false;
    const recording = typeof owner === 'string' ? undefined : owner;
    if (recording) this.forget(recording);
    this.logins.remember(ses, { pid: this.logins.get(ses)?.pid, run: recording?.opening.run ?? (owner as string) });
    this.bind(ses, recording);
    return true;
  }

  /** Returns whether the recording had an audit session. */
  forget(recording: Recording): boolean {
    for (const [nonce, owner] of this.expected) if (owner === recording) this.expected.delete(nonce);
    const ses = this.sessions.get(recording);
    if (ses !== undefined && this.owners.get(ses) === recording) this.owners.delete(ses);
    this.unrecorded.delete(recording);
    return this.sessions.delete(recording);
  }

  route(event: AuditEvent): void {
    const [first, call] = [event.records[0]!, recordOf(event, 'SYSCALL')];
    if (first.type === 'LOGIN') return this.logIn(event, first);
    const actor = actorOf(event);
    const { auid, ses, pid, key } = actor;
    if (auid !== this.loginUid && auid !== this.loginUid + 1) return;
    const nonce = key === KEYS.exec ? markerNonce(event, call!) : undefined;
    if (auid !== this.loginUid) return nonce === undefined ? undefined : this.events.marker(nonce, pid);
    if (nonce !== undefined && this.claim(nonce, ses, call!)) return;
    // A wrapper that has no sidecar to talk to leaves a marker with no nonce.
    if (nonce === '' && this.unclaimed.has(ses)) return this.openUnrecorded(ses, timeOf(event));

    const login = this.logins.get(ses);
    if (login?.pid === pid && PROCESS_KEYS.has(key) && login.wrapper === field(call!, 'exe')) {
      if (key === KEYS.exit) login.wrapper = undefined;
      return;
    }
    if (login?.silenceLimit && !this.owners.has(ses)) this.openUnrecorded(ses, timeOf(event));
    const owner = this.ownerOf(ses);
    if (call) this.announceCall(owner, event, actor);
    if (login?.starting && key === KEYS.exec) login.starting = false;
    // Before its exec, the wrapper's child only opens the session's terminal.
    if (login?.starting && key === KEYS.fs && actor.ppid === login.pid) return;
    if (key === KEYS.signal && !this.leavesSessions(event, pid)) return;
    for (const kept of call ? this.selection.take(event, call, actor) : [event]) this.events.store(owner, kept);

    if (typeof owner === 'object' && this.unrecorded.has(owner)) this.unrecorded.set(owner, 0);
    if (login?.silenceLimit && login.pid === pid && key === KEYS.exit) {
      login.silenceLimit = undefined;
      this.closeUnrecorded(this.owners.get(ses));
    }
  }

  /** Called once a second while the reader has caught up. */
  sweep(): void {
    for (const [ses, login] of this.unclaimed)
      if (++login.sweeps > SILENCE_SWEEPS) this.openUnrecorded(ses, timeOf(login.event));
    for (const [recording, sweeps] of this.unrecorded) {
      const login = this.logins.get(this.sessions.get(recording)!);
      this.unrecorded.set(recording, sweeps + 1);
      if (sweeps < (login?.silenceLimit ?? 0)) continue;
      if (login?.silenceLimit) login.silenceLimit = Math.min(login.silenceLimit * 2, MAX_SILENCE_SWEEPS);
      this.closeUnrecorded(recording);
    }
  }

  private announceCall(owner: Owner, event: AuditEvent, { ses, pid, key }: Actor): void {
    this.events.sawProcess(pid, ses, timeOf(event));
    this.events.call(owner, event);
    for (const recipient of key === KEYS.signal ? recipientsOf(event) : [])
      if (recipient.loginUid === this.loginUid) this.events.sawSignalled(recipient.pid, recipient.ses, timeOf(event));
  }

  /** Whether a signal was meant for a wrapper, or for a process that no session started, such as sshd. */
  private leavesSessions(event: AuditEvent, sender: number): boolean {
    return recipientsOf(event).some(
      ({ pid, loginUid, ses }) => pid !== sender && (loginUid !== this.loginUid || this.logins.get(ses)?.pid === pid),
    );
  }

  private logIn(event: AuditEvent, record: AuditRecord): void {
    // The kernel also logs an attempt that it refused. That belongs to the old audit session, as does a change to
    // another login uid.
    const entered = numberIn(record, 'auid') === this.loginUid && field(record, 'res') === '1';
    if (!entered && numberIn(record, 'old-auid') === this.loginUid)
      this.events.store(this.ownerOf(numberIn(record, 'old-ses')), event);
    if (!entered) return;
    const [ses, pid] = [numberIn(record, 'ses'), numberIn(record, 'pid')];
    // A LOGIN event with no closing record is routed only after its wrapper's marker, so its session may be known
    // already.
    const known = this.logins.get(ses);
    if (known?.run !== undefined && (known.pid ?? pid) === pid) return this.events.store(this.ownerOf(ses), event);
    // The kernel counts sessions from 1 again at each boot.
    if (this.unclaimed.has(ses)) this.openUnrecorded(ses, timeOf(event));
    this.closeUnrecorded(this.owners.get(ses));
    this.owners.delete(ses);
    this.logins.remember(ses, { pid, silenceLimit: SILENCE_SWEEPS });
    this.unclaimed.set(ses, { event, sweeps: 0 });
  }

  /**
   * Ties an audit session to the recording that expects this nonce. It refuses if another relayed session has that
   * audit session, or if the caller is not the process that logged in.
   */
  private claim(nonce: string, ses: number, call: AuditRecord): boolean {
    const [recording, earlier, pid] = [this.expected.get(nonce), this.owners.get(ses), numberIn(call, 'pid')];
    if (!recording || (earlier && earlier.opening.kind !== 'unrecorded')) return false;
    if ((this.logins.get(ses)?.pid ?? pid) !== pid) return false;
    this.closeUnrecorded(earlier);
    this.expected.delete(nonce);
    this.logins.remember(ses, {
      pid,
      wrapper: field(call, 'exe'),
      starting: this.unclaimed.has(ses),
      run: recording.opening.run,
    });
    this.bind(ses, recording);
    return true;
  }

  private bind(ses: number, recording: Recording | undefined): void {
    if (recording) this.owners.set(ses, recording);
    if (recording) this.sessions.set(recording, ses);
    recording?.note({ type: 'audit-session', ses });
    const login = this.unclaimed.get(ses);
    if (login) this.events.store(this.ownerOf(ses), login.event);
    this.unclaimed.delete(ses);
  }

  private openUnrecorded(ses: number, atMs: number): void {
    const login = this.unclaimed.get(ses);
    const recording = this.context.openUnrecorded(ses, login ? timeOf(login.event) : atMs);
    if (recording) this.unrecorded.set(recording, 0);
    // The recorder opened nothing, and has reported a gap with no end instead.
    else this.logins.get(ses)!.silenceLimit = undefined;
    this.bind(ses, recording);
  }

  private closeUnrecorded(recording: Recording | undefined): void {
    if (recording && this.unrecorded.delete(recording)) this.context.closeUnrecorded(recording);
  }
}
