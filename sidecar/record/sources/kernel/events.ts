import * as z from 'zod';
import { EventAssembler, isPing, isTwoLines, STAMP_OPENER, type AuditEvent } from '../../../formats/audit/assemble.js';
import { numberIn, recordOf } from '../../../formats/audit/fields.js';
import { actorOf } from '../audit/actor.js';
import { SavedSerials, Serials, type Moment } from './serials.js';
import { lacksCallRecord, isWhole } from '../../../formats/audit/whole.js';

/** How long a record such as AVC waits for the end of its call, which alone says whose it is. */
const OWNERLESS_WAIT_US = 60_000_000;
/** The cursor is written after each read. An unfinished event that does not fit in it is lost only by a kill. */
const MAX_CARRIED_BYTES = 256 * 1024;

export const SavedEvents = z.object({
  /** The lines before the cursor that have not been stored yet. */
  carried: z.array(z.string()),
  serials: SavedSerials.optional(),
  damaged: z.number().optional(),
});
export type SavedEvents = z.infer<typeof SavedEvents>;

/** Events that are missing, in whole or in part. `hasBadRecord` means that the spool held a line that is no record. */
export interface Missing {
  count: number;
  toMs: number;
  hasBadRecord: boolean;
}

/** Turns the whole host's audit lines into one lab's events, and keeps track of what has not come. */
export class LabEvents {
  /**
   * How many records can have passed through the kernel's queue. That includes the one that may end each event, which
   * auditd does not log.
   */
  queued = 0;
  followsHost = false;
  private serials: Serials;
  private readonly assembler = new EventAssembler(
    (event) => this.finish(event),
    (event) => this.begin(event),
  );
  /** When each unfinished event was first left unfinished by a read. */
  private readonly noticed = new WeakMap<AuditEvent, Moment>();
  private readonly logins = new Map<number, AuditEvent>();
  private damage?: Missing & { sinceUs: number };

  constructor(
    private readonly loginUid: number,
    private readonly emit: (event: AuditEvent, isMarker: boolean) => void,
    private now: Moment,
  ) {
    this.serials = new Serials(now);
  }

  /**
   * What the cursor must keep. Of the host's unfinished calls only the stamp is kept, so that their later records are
   * not taken for damaged events of the lab.
   */
  saved(held: AuditEvent[]): SavedEvents {
    const carried: string[] = [];
    let [room, damaged] = [MAX_CARRIED_BYTES, this.damage?.count ?? 0];
    for (const event of [...held, ...this.assembler.unfinished]) {
      const lines = this.isOurs(event) ? event.records.map(({ line }) => line) : [];
      const size = lines.reduce((sum, { length }) => sum + length, 0);
      if (size > room || lacksCallRecord(event)) damaged++;
      if (size > 0 && size <= room) {
        carried.push(...lines);
        room -= size;
      } else if (recordOf(event, 'SYSCALL')) carried.push(`type=SYSCALL${STAMP_OPENER}${event.stamp}): `);
    }
    return { carried, serials: this.serials.saved, damaged };
  }

  restore({ carried, serials, damaged }: SavedEvents): void {
    this.read(carried, this.now);
    this.serials = new Serials(this.now, serials);
    if (damaged) this.addDamage(damaged);
  }

  /** Serials start again at each boot of the host. */
  restartSerials(): void {
    this.serials = new Serials(this.now);
  }

  read(lines: string[], now: Moment): void {
    this.now = now;
    this.queued += lines.length;
    for (const line of lines) {
      if (line !== '' && (isTwoLines(line) || !this.assembler.push(line)) && !isPing(line)) this.addBadRecord();
    }
    for (const event of this.assembler.unfinished) if (!this.noticed.has(event)) this.noticed.set(event, now);
  }

  /** Counts bytes in the spool that are no record. */
  addBadRecord(): void {
    this.addDamage(1).hasBadRecord = true;
  }

  /** Since when something has been missing that may be the lab's. */
  get missingSinceUs(): number {
    const awaited = this.assembler.unfinished.find((event) => this.isAwaited(event));
    const awaitedUs = awaited ? this.noticed.get(awaited)!.us : Infinity;
    return Math.min(this.serials.oldestUs, this.damage?.sinceUs ?? Infinity, awaitedUs);
  }

  /** Passes on the lab's records that stand alone, such as a crash's. No closing record follows those. */
  releaseSingles(): void {
    this.assembler.flush(
      (event) => this.isOurs(event) && event.records[0]!.type !== 'LOGIN' && !recordOf(event, 'SYSCALL'),
    );
  }

  /** Passes on what has come of the events that were unfinished by `untilUs`. */
  release(untilUs: number): void {
    this.assembler.flush((event) => {
      const limitUs = this.isOurs(event) || lacksCallRecord(event) ? untilUs : this.now.us - OWNERLESS_WAIT_US;
      return this.noticed.get(event)!.us <= limitUs;
    });
  }

  /** Stops waiting for whatever was already missing at `untilUs`, and says how much that was. */
  expire(untilUs: number): Missing {
    const isDue = this.missingSinceUs <= untilUs;
    this.release(untilUs);
    const absent = this.serials.expire(untilUs);
    const { count = 0, toMs = -Infinity, hasBadRecord = false } = (isDue && this.damage) || {};
    if (isDue) this.damage = undefined;
    return { count: absent.count + count, toMs: Math.max(absent.toMs, toMs), hasBadRecord };
  }

  /** A LOGIN record also tells of an attempt to leave the lab's login uid. */
  private isOurs(event: AuditEvent, auid = actorOf(event).auid): boolean {
    const first = event.records[0]!;
    return auid === this.loginUid || (first.type === 'LOGIN' && numberIn(first, 'old-auid') === this.loginUid);
  }

  private isAwaited(event: AuditEvent): boolean {
    return recordOf(event, 'SYSCALL') ? this.isOurs(event) : lacksCallRecord(event);
  }

  private begin(event: AuditEvent): void {
    const { type } = event.records[0]!;
    this.queued++;
    this.serials.see(type, event.stamp, this.now);
    if (type === 'LOGIN' && this.isOurs(event)) this.logins.set(actorOf(event).ses, event);
  }

  private finish(event: AuditEvent): void {
    const [call, auid] = [recordOf(event, 'SYSCALL'), actorOf(event).auid];
    const isOurs = this.isOurs(event, auid);
    if (call ? isOurs && !isWhole(event, call, !this.followsHost) : lacksCallRecord(event)) this.addDamage(1, event);
    if (isOurs && this.logins.size > 0) this.releaseLogin(event);
    if (isOurs || auid === this.loginUid + 1) this.emit(event, !isOurs);
  }

  /** A LOGIN record may have no closing record, and must still be routed before the rest of its session. */
  private releaseLogin(event: AuditEvent): void {
    const ses = actorOf(event).ses;
    const login = this.logins.get(ses);
    this.logins.delete(ses);
    if (login && login !== event) this.assembler.flush((unfinished) => unfinished === login);
  }

  private addDamage(count: number, event?: AuditEvent): Missing {
    const { us, ms } = (event && this.noticed.get(event)) ?? this.now;
    const damage = (this.damage ??= { count: 0, toMs: ms, hasBadRecord: false, sinceUs: us });
    return Object.assign(damage, { count: damage.count + count, toMs: Math.max(damage.toMs, ms) });
  }
}
