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

export const STAMP_OPENER = ' msg=audit(';
/** Whatever type a program gives its own message, that is a single record. */
export const MESSAGE_OPENER = " msg='";
const STAMP = /^\d+\.\d+:\d+$/;
/** Programs send these as single records; the kernel ends every system call's event with PROCTITLE. */
const LAST_RECORD = /^(?:PROCTITLE$|EOE$|USER|CRED_|DAEMON_|SERVICE_|SYSTEM_|ADD_|DEL_|GRP_|ACCT_|CRYPTO_|VIRT_)/;
const MAX_PENDING_EVENTS = 4096;
/** One execve can have 6 MiB of arguments, which the kernel logs in hex. */
const MAX_PENDING_BYTES = 32 * 1024 * 1024;

/** Epoch milliseconds, at the start of the event's call. Binary fractions can leave it a little off a whole number. */
export const timeOf = ({ stamp }: AuditEvent): number => parseFloat(stamp) * 1000;
export const serialOf = (stamp: string): number => Number(stamp.slice(stamp.indexOf(':') + 1));

/** Whether a write that a full disk cut short has run into the next. Only a program's own message can hold a space. */
export function isTwoLines(line: string): boolean {
  const second = line.indexOf(STAMP_OPENER, line.indexOf(STAMP_OPENER) + 1);
  return second >= 0 && !line.slice(0, second).includes(MESSAGE_OPENER);
}

/** The kernel asks whether auditd lives with this message, which has no stamp. Some versions of auditd log it. */
export const isPing = (line: string): boolean => /^(?:node=\S+ )?type=(?:REPLACE|UNKNOWN\[1329\]) /.test(line);

/** Groups lines into events. auditd's file has no end-of-event records, and events interleave. */
export class EventAssembler {
  private readonly pending = new Map<string, AuditEvent>();
  private pendingBytes = 0;

  /** `begin` is told of each event's first record. */
  constructor(
    private readonly emit: (event: AuditEvent) => void,
    private readonly begin?: (event: AuditEvent) => void,
  ) {}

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
    this.pendingBytes += line.length;
    if (!known) this.begin?.(event);
    if (LAST_RECORD.test(type) || (!known && type !== 'SYSCALL' && line.includes(MESSAGE_OPENER))) this.finish(event);
    else if (!known) this.pending.set(stamp, event);
    while (this.pending.size > MAX_PENDING_EVENTS || this.pendingBytes > MAX_PENDING_BYTES)
      this.finish(this.pending.values().next().value!);
    return true;
  }

  /** Emits the unfinished events that `ready` accepts: by default all, as at the end of a file. */
  flush(ready: (event: AuditEvent) => boolean = () => true): void {
    for (const event of this.pending.values()) if (ready(event)) this.finish(event);
  }

  get unfinished(): AuditEvent[] {
    return [...this.pending.values()];
  }

  private finish(event: AuditEvent): void {
    this.pending.delete(event.stamp);
    for (const { line } of event.records) this.pendingBytes -= line.length;
    this.emit(event);
  }
}
