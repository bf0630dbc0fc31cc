/** One line of an audit log. Text is latin1, so that every byte survives. */
export interface AuditRecord {
  type: string;
  /** The whole line as it was read, without its newline. */
  line: string;
  /** Where the `name=value` fields start in `line`. */
  fieldsAt: number;
}

export interface AuditEvent {
  /** `SECONDS.MILLIS:SERIAL`, which all of an event's records share. */
  stamp: string;
  records: AuditRecord[];
}

const STAMP_OPENER = ' msg=audit(';
const STAMP = /^\d+\.\d+:\d+$/;
/** Programs send these as single records; the kernel ends every system call's event with PROCTITLE. */
const LAST_RECORD = /^(?:PROCTITLE$|EOE$|USER|CRED_|DAEMON_|SERVICE_|SYSTEM_|ADD_|DEL_|GRP_|ACCT_|CRYPTO_|VIRT_)/;
const MAX_PENDING_EVENTS = 4096;

/** Groups lines into events. auditd's file has no end-of-event records, and events interleave. */
export class EventAssembler {
  private readonly pending = new Map<string, AuditEvent>();

  constructor(private readonly emit: (event: AuditEvent) => void) {}

  /** Returns false for a line that is no audit record. */
  push(line: string): boolean {
    const typeAt = line.startsWith('node=') ? line.indexOf(' ') + 1 : 0;
    const typeEnd = line.indexOf(STAMP_OPENER, typeAt);
    const stampEnd = line.indexOf(')', typeEnd);
    if (!line.startsWith('type=', typeAt) || typeEnd < 0 || stampEnd < 0) return false;
    const stamp = line.slice(typeEnd + STAMP_OPENER.length, stampEnd);
    const known = this.pending.get(stamp);
    if (!known && !STAMP.test(stamp)) return false;

    const event = known ?? { stamp, records: [] };
    const type = line.slice(typeAt + 'type='.length, typeEnd);
    event.records.push({ type, line, fieldsAt: stampEnd + (line[stampEnd + 1] === ':' ? 2 : 1) });
    if (LAST_RECORD.test(type)) this.finish(event);
    else if (!known) this.hold(event);
    return true;
  }

  /** Emits the unfinished events that `ready` accepts: by default all, as at the end of a file. */
  flush(ready: (event: AuditEvent) => boolean = () => true): void {
    for (const event of this.pending.values()) if (ready(event)) this.finish(event);
  }

  get unfinished(): AuditEvent[] {
    return [...this.pending.values()];
  }

  private hold(event: AuditEvent): void {
    this.pending.set(event.stamp, event);
    if (this.pending.size > MAX_PENDING_EVENTS) this.finish(this.pending.values().next().value!);
  }

  private finish(event: AuditEvent): void {
    this.pending.delete(event.stamp);
    this.emit(event);
  }
}
