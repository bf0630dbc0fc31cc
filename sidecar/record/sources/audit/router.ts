import type { Recording } from '../../store/recording.js';
import type { Owner, SourceContext } from '../source.js';
import { timeOf, type AuditEvent, type AuditRecord } from '../../../formats/audit/assemble.js';
import { field, numberIn, recordOf, textField } from '../../../formats/audit/fields.js';
import { Logins, markerNonce } from './logins.js';
import { KEYS } from './rules.js';
import type { SavedLogins } from './saved-logins.js';
import { Selection } from './selection.js';

/** A wrapper's marker follows its LOGIN at once. An unrecorded login is sealed after as long a silence. */
const PATIENCE_SWEEPS = 5;
/** Each time that an unrecorded login is heard from again, the silence that seals it doubles, up to this. */
const MAX_PATIENCE_SWEEPS = 3600;
const BOOKKEEPING = new Set<string | undefined>([KEYS.fork, KEYS.exit, KEYS.pid]);

export interface RouterEvents {
  /** Unless a session owns it, the event belongs in `_audit/`. */
  store(owner: Owner, event: AuditEvent): void;
  /** Every call of the lab's, whether or not it is stored. */
  call(owner: Owner, event: AuditEvent): void;
  /** This process is in this audit session. */
  tie(pid: number, ses: number, atMs: number): void;
  /** So is this one, which a signal has reached. It may be a zombie, which has been accounted already. */
  signalled(pid: number, ses: number, atMs: number): void;
  canary(nonce: string, pid: number): void;
}

/** Decides whose each event is, by the login uid and audit session that the kernel put in it. */
export class Router {
  private readonly owners = new Map<number, Recording>();
  private readonly sessions = new Map<Recording, number>();
  private readonly logins: Logins;
  private readonly expected = new Map<string, Recording>();
  private readonly unclaimed = new Map<number, { event: AuditEvent; sweeps: number }>();
  /** How many sweeps each has been silent for. */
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
    const wasUnrecorded = this.logins.get(ses)?.patience !== undefined && !this.unclaimed.has(ses);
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
    const head = call ?? first;
    const auid = numberIn(head, 'auid');
    if (auid !== this.loginUid && auid !== this.loginUid + 1) return;
    const [ses, pid, key] = [numberIn(head, 'ses'), numberIn(head, 'pid'), call && textField(call, 'key')];
    const nonce = key === KEYS.exec ? markerNonce(event, call!) : undefined;
    if (auid !== this.loginUid) return nonce === undefined ? undefined : this.events.canary(nonce, pid);
    if (nonce !== undefined && this.claim(nonce, ses, call!)) return;
    // A wrapper that has no sidecar to talk to leaves a marker with no nonce.
    if (nonce === '' && this.unclaimed.has(ses)) return this.openUnrecorded(ses, timeOf(event));

    const login = this.logins.get(ses);
    if (login?.pid === pid && BOOKKEEPING.has(key) && login.wrapper === field(call!, 'exe')) {
      if (key === KEYS.exit) login.wrapper = undefined;
      return;
    }
    if (login?.patience && !this.owners.has(ses)) this.openUnrecorded(ses, timeOf(event));
    const owner = this.ownerOf(ses);
    if (call) this.tell(owner, event, ses, pid, key);
    if (login?.starting && key === KEYS.exec) login.starting = false;
    // Until then the child only opens the session's terminal.
    if (login?.starting && key === KEYS.fs && numberIn(head, 'ppid') === login.pid) return;
    for (const kept of call ? this.selection.take(event, call, key, ses, pid) : [event]) this.events.store(owner, kept);

    if (typeof owner === 'object' && this.unrecorded.has(owner)) this.unrecorded.set(owner, 0);
    if (login?.patience && login.pid === pid && key === KEYS.exit) {
      login.patience = undefined;
      this.closeUnrecorded(this.owners.get(ses));
    }
  }

  /** Called once a second while the reader has caught up. */
  sweep(): void {
    for (const [ses, login] of this.unclaimed)
      if (++login.sweeps > PATIENCE_SWEEPS) this.openUnrecorded(ses, timeOf(login.event));
    for (const [recording, sweeps] of this.unrecorded) {
      const login = this.logins.get(this.sessions.get(recording)!);
      this.unrecorded.set(recording, sweeps + 1);
      if (sweeps < (login?.patience ?? 0)) continue;
      if (login?.patience) login.patience = Math.min(login.patience * 2, MAX_PATIENCE_SWEEPS);
      this.closeUnrecorded(recording);
    }
  }

  private tell(owner: Owner, event: AuditEvent, ses: number, pid: number, key: string | undefined): void {
    this.events.tie(pid, ses, timeOf(event));
    this.events.call(owner, event);
    for (const record of key === KEYS.pid ? event.records : []) {
      if (record.type !== 'OBJ_PID' || numberIn(record, 'oauid') !== this.loginUid) continue;
      this.events.signalled(numberIn(record, 'opid'), numberIn(record, 'oses'), timeOf(event));
    }
  }

  private logIn(event: AuditEvent, record: AuditRecord): void {
    // The kernel also logs an attempt that it refused. That, like a way out of the lab's uid, is the old session's doing.
    const entered = numberIn(record, 'auid') === this.loginUid && field(record, 'res') === '1';
    if (!entered && numberIn(record, 'old-auid') === this.loginUid)
      this.events.store(this.ownerOf(numberIn(record, 'old-ses')), event);
    if (!entered) return;
    const [ses, pid] = [numberIn(record, 'ses'), numberIn(record, 'pid')];
    // A LOGIN with no closing record is complete only after its marker.
    const known = this.logins.get(ses);
    if (known?.run !== undefined && (known.pid ?? pid) === pid) return this.events.store(this.ownerOf(ses), event);
    // The kernel counts sessions from 1 again at each boot.
    if (this.unclaimed.has(ses)) this.openUnrecorded(ses, timeOf(event));
    this.closeUnrecorded(this.owners.get(ses));
    this.owners.delete(ses);
    this.logins.remember(ses, { pid, patience: PATIENCE_SWEEPS });
    this.unclaimed.set(ses, { event, sweeps: 0 });
  }

  /** A session that is being relayed keeps its audit session, and so does the job of one that has closed. */
  private claim(nonce: string, ses: number, call: AuditRecord): boolean {
    const [recording, holder, pid] = [this.expected.get(nonce), this.owners.get(ses), numberIn(call, 'pid')];
    if (!recording || (holder && holder.opening.kind !== 'unrecorded')) return false;
    if ((this.logins.get(ses)?.pid ?? pid) !== pid) return false;
    this.closeUnrecorded(holder);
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
    // The recorder has noted a gap with no end in its place.
    else this.logins.get(ses)!.patience = undefined;
    this.bind(ses, recording);
  }

  private closeUnrecorded(recording: Recording | undefined): void {
    if (recording && this.unrecorded.delete(recording)) this.context.closeUnrecorded(recording);
  }
}
