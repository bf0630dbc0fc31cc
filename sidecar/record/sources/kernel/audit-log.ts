import { fdatasync, openSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../../base/errors.js';
import { Note } from '../../store/note.js';
import type { AuditEvent } from '../../../formats/audit/assemble.js';
import { LineSplitter, wholeLinesLength } from '../../../formats/lines.js';
import { Router, type RouterEvents } from '../audit/router.js';
import { SavedLogins } from '../audit/saved-logins.js';
import type { Owner, SourceContext } from '../source.js';
import { endOf, Follower, SpoolPosition } from '../spool/follower.js';
import { Outbox } from '../spool/outbox.js';
import { SPOOL } from '../spool/status.js';
import { moment, type Markers } from './markers.js';
import { WrapperClaims } from './wrapper-claims.js';
import { LabEvents, SavedEvents } from './events.js';
import { Proof, LastReport } from './proof.js';
import type { KernelGap, KernelState } from './state.js';

/** Room for an ordinary cursor, so that it can be saved on a full disk. */
const HELD_BYTES = 64 * 1024;
/** The lines of a larger batch would outlive V8's young generation. */
const BATCH_LINES = 256;

const LEFT_OUT = { reason: 'shared-login-uid', detail: "these records were left out, since they may be another lab's" };

const SavedCursor = SavedEvents.extend({
  position: SpoolPosition,
  seen: LastReport.optional(),
  loginUid: z.number().optional(),
  provenMs: z.number().optional(),
  claims: z.array(z.tuple([z.string(), z.string()])).optional(),
  sharedUpTo: z.number().optional(),
});
type SavedCursor = z.infer<typeof SavedCursor>;

/** A string for each line, since a slice of one long string would keep all of it in memory. */
function takeLines(splitter: LineSplitter): string[] {
  const lines: string[] = [];
  while (lines.length < BATCH_LINES && splitter.waiting > 0) lines.push(splitter.line('latin1')!);
  return lines;
}

export interface AuditLogEvents extends Omit<RouterEvents, 'store'> {
  gap(gap: KernelGap): void;
}

/** Reads the spool's audit log into the evidence, each event once, from a cursor that outlives the process. */
export class AuditLog {
  readonly router: Router;
  readonly claims: WrapperClaims;
  readonly events: LabEvents;
  readonly proof: Proof;
  /** Up to when the sidecar's previous process had proven this login uid's records complete. */
  readonly resumedFromMs?: number;
  /** The time of the latest read. */
  now = moment();
  /** Whether the lab has had an event since the last marker was sent. */
  isActive = false;
  private readonly loginUid: number;
  private readonly cursor: Note<SavedCursor>;
  private readonly follower: Follower;
  private readonly outbox: Outbox;
  private readonly syncFd: number;
  private isSynced = false;
  private isSyncing = false;

  constructor(
    private readonly context: SourceContext,
    private readonly state: KernelState,
    markers: Markers,
    { gap, ...events }: AuditLogEvents,
  ) {
    const { settings, volume } = context;
    const [path, cursorPath] = [join(settings.spool, SPOOL.audit), join(settings.state, 'audit-cursor')];
    const { loginUid, bootId } = volume.identity;
    this.loginUid = loginUid;
    this.outbox = new Outbox('audit', volume);
    const store = (owner: Owner, { records }: AuditEvent): void => {
      for (const { line } of records) this.outbox.add(owner, `${line}\n`);
    };
    const logins = new SavedLogins(join(settings.state, 'audit-logins'), bootId, (error) =>
      context.log.warn({ detail: messageOf(error) }, 'cannot save whose an audit session is'),
    );
    this.router = new Router(loginUid, context, { ...events, store }, logins);
    this.claims = new WrapperClaims(this.router, ({ records }) =>
      state.reportToLab({ ...LEFT_OUT, count: records.length }),
    );
    this.events = new LabEvents(loginUid, (...event) => this.route(...event), this.now);
    this.cursor = new Note(cursorPath, SavedCursor, HELD_BYTES);
    this.syncFd = openSync(cursorPath, 'r');
    const stored = this.usableCursor();
    this.resumedFromMs = stored?.provenMs;
    state.proven.ms = stored?.provenMs ?? volume.journal.history.last?.atMs ?? state.proven.ms;
    this.proof = new Proof(bootId, stored?.seen, this.events, markers, gap);
    this.follower = new Follower(path, stored?.position ?? endOf(path), (reason) => {
      if (reason === 'cut-record') this.events.addBadRecord();
      else this.proof.skipped = true;
    });
    this.claims.restore(stored?.claims ?? []);
    if (stored?.seen?.bootId === bootId) this.claims.sharedUpTo = stored.sharedUpTo ?? 0;
    if (stored) this.events.restore(stored);
    this.save();
  }

  /** Returns false when there is nothing more to read for now. */
  pull(): boolean {
    const splitter = new LineSplitter();
    const advanced = this.follower.pull((bytes) => {
      if (this.context.isBehind()) return 'later';
      const length = wholeLinesLength(bytes);
      splitter.push(bytes.subarray(0, length));
      return length;
    });
    if (splitter.waiting === 0) return advanced;
    // Routing may open a session, so it waits until the read is over.
    this.now = moment();
    while (splitter.waiting > 0) {
      this.events.read(takeLines(splitter), this.now);
      this.outbox.write();
    }
    this.save();
    return true;
  }

  /** Writes the records that have been routed since the last read, if there are any. */
  write(): void {
    if (!this.outbox.isEmpty) this.save();
  }

  /** The records go first, so that a kill can repeat some and never skips one. */
  save(): void {
    this.outbox.write();
    this.cursor.save({
      ...this.events.saved(this.router.held),
      position: this.follower.position,
      seen: this.proof.seen,
      loginUid: this.loginUid,
      provenMs: this.state.proven.ms,
      claims: this.claims.saved,
      sharedUpTo: this.claims.sharedUpTo,
    });
    this.isSynced = false;
  }

  /** After a power cut, an old cursor would read sealed sessions again, and take their logins for unrecorded ones. */
  sync(): void {
    if (this.isSynced || this.isSyncing) return;
    this.isSynced = this.isSyncing = true;
    fdatasync(this.syncFd, () => (this.isSyncing = false));
  }

  private route(event: AuditEvent, isMarker: boolean): void {
    this.isActive ||= !isMarker;
    this.claims.route(event, isMarker);
  }

  private usableCursor(): SavedCursor | undefined {
    const [{ stored }, { last }] = [this.cursor, this.context.volume.journal.history];
    if (stored && (stored.loginUid ?? this.loginUid) === this.loginUid) return stored;
    const detail = stored ? 'the lab has a new login uid' : 'the place in the spool could not be read back';
    if (stored || last) this.state.report({ reason: 'cursor-lost', count: 'unknown', detail, fromMs: last?.atMs });
    return undefined;
  }
}
