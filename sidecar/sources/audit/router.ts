import { MARKER_PREFIX } from '../../linux/marker.js';
import type { Recording } from '../../store/recording.js';
import type { Owner, SourceContext } from '../source.js';
import type { AuditEvent, AuditRecord } from './assemble.js';
import { field, recordOf, textField } from './fields.js';
import { KEYS, touchesWatchedPath } from './rules.js';

/** A wrapper's marker follows its LOGIN at once. An unrecorded login is sealed after as long a silence. */
const PATIENCE_SWEEPS = 5;
const MAX_WRAPPERS = 4096;
const MAX_CLOSED_SESSIONS = 65_536;

export interface RouterEvents {
  /** Unless a session owns it, the event belongs in `_audit/`. */
  store(owner: Owner, event: AuditEvent): void;
  /** Every call of the lab's, whether or not it is stored. */
  call(owner: Owner, event: AuditEvent): void;
  /** This process is in this audit session. */
  tie(pid: number, ses: number, atMs: number): void;
  canary(nonce: string, pid: number): void;
}

const numberIn = (record: AuditRecord, name: string): number => Number(field(record, name));
const timeOf = ({ stamp }: AuditEvent): number => parseFloat(stamp) * 1000;

export function markerNonce(event: AuditEvent, call: AuditRecord): string | undefined {
  const path = field(call, 'success') === 'no' ? recordOf(event, 'PATH') : undefined;
  const name = path && textField(path, 'name');
  return name?.startsWith(MARKER_PREFIX) ? name.slice(MARKER_PREFIX.length) : undefined;
}

/** Decides whose each event is, by the login uid and audit session that the kernel put in it. */
export class Router {
  private readonly owners = new Map<number, Recording>();
  /** The run of each session that has closed, for the jobs that it may have left. */
  private readonly closedRuns = new Map<number, string>();
  private readonly expected = new Map<string, Recording>();
  private readonly logins = new Map<number, { event: AuditEvent; sweeps: number }>();
  private readonly unrecorded = new Map<Recording, { pid: number; sweeps: number }>();
  /** The audit session of each wrapper, by pid. Its exit is not the agent's. */
  private readonly wrappers = new Map<number, number>();

  constructor(
    private readonly loginUid: number,
    private readonly context: Pick<SourceContext, 'openUnrecorded' | 'closeUnrecorded'>,
    private readonly events: RouterEvents,
  ) {}

  /** LOGIN events that wait for a wrapper's claim. */
  get held(): AuditEvent[] {
    return [...this.logins.values()].map(({ event }) => event);
  }

  ownerOf(ses: number): Owner {
    return this.owners.get(ses) ?? this.closedRuns.get(ses);
  }

  expect(nonce: string, recording: Recording): void {
    this.expected.set(nonce, recording);
  }

  /** Gives an audit session that has no owner to a relayed session whose marker was lost, or to a closed one's run. */
  adopt(ses: number, owner: Recording | string): boolean {
    if (this.ownerOf(ses) !== undefined) return false;
    if (typeof owner === 'string') this.closedRuns.set(ses, owner);
    else this.forget(owner);
    this.bind(ses, typeof owner === 'string' ? undefined : owner);
    return true;
  }

  /** Returns whether the recording had an audit session. */
  forget(recording: Recording): boolean {
    for (const [nonce, owner] of this.expected) if (owner === recording) this.expected.delete(nonce);
    const [ses] = [...this.owners].find(([, owner]) => owner === recording) ?? [];
    if (ses === undefined) return false;
    if (recording.opening.kind !== 'unrecorded') this.closedRuns.set(ses, recording.opening.run);
    if (this.closedRuns.size > MAX_CLOSED_SESSIONS) this.closedRuns.delete(this.closedRuns.keys().next().value!);
    return this.owners.delete(ses);
  }

  route(event: AuditEvent): void {
    const call = recordOf(event, 'SYSCALL');
    const head = call ?? event.records[0]!;
    const auid = numberIn(head, 'auid');
    if (auid !== this.loginUid && auid !== this.loginUid + 1) return;
    const [ses, pid, key] = [numberIn(head, 'ses'), numberIn(head, 'pid'), call && textField(call, 'key')];
    const nonce = key === KEYS.exec ? markerNonce(event, call!) : undefined;
    if (auid !== this.loginUid) return nonce === undefined ? undefined : this.events.canary(nonce, pid);
    if (event.records[0]!.type === 'LOGIN') return void this.logins.set(ses, { event, sweeps: 0 });
    if (nonce !== undefined && this.claim(nonce, ses, pid)) return;
    if (key === KEYS.exit && this.wrappers.get(pid) === ses) return void this.wrappers.delete(pid);

    if (this.logins.has(ses)) this.openUnrecorded(ses);
    const owner = this.owners.get(ses);
    if (call) this.events.tie(pid, ses, timeOf(event));
    if (call) this.events.call(this.ownerOf(ses), event);
    if (key !== KEYS.exit && key !== KEYS.fork && nonce !== '' && (key !== KEYS.fs || touchesWatchedPath(event)))
      this.events.store(this.ownerOf(ses), event);
    const unclaimed = owner && this.unrecorded.get(owner);
    if (unclaimed) unclaimed.sweeps = 0;
    if (unclaimed?.pid === pid && key === KEYS.exit) this.closeUnrecorded(owner!);
  }

  /** Called once a second while the reader has caught up. */
  sweep(): void {
    for (const [ses, login] of this.logins) if (++login.sweeps > PATIENCE_SWEEPS) this.openUnrecorded(ses);
    for (const [recording, login] of this.unrecorded)
      if (++login.sweeps > PATIENCE_SWEEPS) this.closeUnrecorded(recording);
  }

  /** A session that is being relayed keeps its audit session, whatever its processes claim. */
  private claim(nonce: string, ses: number, pid: number): boolean {
    const [recording, holder] = [this.expected.get(nonce), this.owners.get(ses)];
    if (!recording || (holder && holder.opening.kind !== 'unrecorded')) return false;
    if (holder) this.closeUnrecorded(holder);
    this.expected.delete(nonce);
    if (this.wrappers.set(pid, ses).size > MAX_WRAPPERS) this.wrappers.delete(this.wrappers.keys().next().value!);
    this.bind(ses, recording);
    return true;
  }

  private bind(ses: number, recording: Recording | undefined): void {
    if (recording) this.owners.set(ses, recording);
    recording?.note({ type: 'audit-session', ses });
    const login = this.logins.get(ses);
    if (login) this.events.store(this.ownerOf(ses), login.event);
    this.logins.delete(ses);
  }

  private openUnrecorded(ses: number): void {
    const { event } = this.logins.get(ses)!;
    const recording = this.context.openUnrecorded(ses, timeOf(event));
    if (recording) this.unrecorded.set(recording, { pid: numberIn(event.records[0]!, 'pid'), sweeps: 0 });
    this.bind(ses, recording);
  }

  private closeUnrecorded(recording: Recording): void {
    if (this.unrecorded.delete(recording)) this.context.closeUnrecorded(recording);
  }
}
