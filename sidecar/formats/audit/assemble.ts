import { detached } from '../../base/detached.js';
import { digitsAt } from './values.js';

/** One line of an audit log. Text is latin1, so that every byte survives. */
export interface AuditRecord {
  type: string;
  /** The whole line as it was read, without its newline. */
  line: string;
  /** Where the `name=value` fields start in `line`. */
  fieldsAt: number;
  /** Its fields, once they have been read. */
  parsed?: object;
}

export interface AuditEvent {
  /** `SECONDS.MILLIS:SERIAL`, which all of an event's records share. */
  stamp: string;
  records: AuditRecord[];
}

export const STAMP_OPENER = ' msg=audit(';
/** Whatever type a program gives its own message, that is a single record. */
export const MESSAGE_OPENER = " msg='";
const HEADER = /(?:node=[^ ]* )?type=([^ ]*) msg=audit\((\d+\.\d+:\d+)\):?/y;
/** Programs send these as single records; the kernel ends every system call's event with PROCTITLE. */
const LAST_RECORD = /^(?:PROCTITLE$|EOE$|USER|CRED_|DAEMON_|SERVICE_|SYSTEM_|ADD_|DEL_|GRP_|ACCT_|CRYPTO_|VIRT_)/;
/** The types of nearly all records. A literal is quicker to compare than a slice of a line. */
const USUAL_TYPES = ['SYSCALL', 'PROCTITLE', 'PATH', 'CWD', 'SOCKADDR', 'EXECVE'];
const MAX_PENDING_EVENTS = 4096;
/** One execve can have 6 MiB of arguments, which the kernel logs in hex. */
const MAX_PENDING_BYTES = 32 * 1024 * 1024;

/** Epoch milliseconds, at the start of the event's call. */
export function timeOf({ stamp }: AuditEvent): number {
  return digitsAt(stamp, 0, 10) * 1000 + digitsAt(stamp, stamp.indexOf('.') + 1, 10);
}

export const serialOf = (stamp: string): number => digitsAt(stamp, stamp.indexOf(':') + 1, 10);

/** Whether a write that a full disk cut short has run into the next. Only a program's own message can hold a space. */
export function isTwoLines(line: string): boolean {
  const second = line.indexOf(STAMP_OPENER, line.indexOf(STAMP_OPENER) + 1);
  return second >= 0 && !line.slice(0, second).includes(MESSAGE_OPENER);
}

/** The kernel asks whether auditd lives with this message, which has no stamp. Some versions of auditd log it. */
export const isPing = (line: string): boolean => /^(?:node=\S+ )?type=(?:REPLACE|UNKNOWN\[1329\]) /.test(line);

/** Groups lines into events. auditd's file has no end-of-event records, and events interleave. */
export class EventAssembler {
  /** The event that began last, while it is unfinished. Most end before another begins. */
  private newest: AuditEvent | undefined;
  private readonly older = new Map<string, AuditEvent>();
  private pendingBytes = 0;

  /** `begin` is told of each event's first record. */
  constructor(
    private readonly emit: (event: AuditEvent) => void,
    private readonly begin?: (event: AuditEvent) => void,
  ) {}

  /** Returns false for a line that is no audit record. */
  push(line: string): boolean {
    HEADER.lastIndex = 0;
    const header = HEADER.exec(line);
    if (!header) return false;
    const stamp = header[2]!;
    const usual = USUAL_TYPES.find((each) => each === header[1]);
    const type = usual ?? detached(header[1]!);
    const record = { type, line, fieldsAt: HEADER.lastIndex, parsed: undefined };
    this.pendingBytes += line.length;

    const { newest, older } = this;
    const known = newest?.stamp === stamp ? newest : older.size > 0 ? older.get(stamp) : undefined;
    const event = known ?? { stamp, records: [record] };
    if (known) known.records.push(record);
    else this.begin?.(event);
    const isLast = usual ? usual === 'PROCTITLE' : LAST_RECORD.test(type);
    if (isLast || (!known && type !== 'SYSCALL' && line.includes(MESSAGE_OPENER))) this.finish(event);
    else if (!known) this.hold(event);
    while (older.size >= MAX_PENDING_EVENTS || this.pendingBytes > MAX_PENDING_BYTES)
      this.finish(older.values().next().value ?? this.newest!);
    return true;
  }

  /** Emits the unfinished events that `ready` accepts: by default all, as at the end of a file. */
  flush(ready: (event: AuditEvent) => boolean = () => true): void {
    for (const event of this.older.values()) if (ready(event)) this.finish(event);
    if (this.newest && ready(this.newest)) this.finish(this.newest);
  }

  /** The oldest first. */
  get unfinished(): AuditEvent[] {
    return this.newest ? [...this.older.values(), this.newest] : [...this.older.values()];
  }

  private hold(event: AuditEvent): void {
    if (this.newest) this.older.set(this.newest.stamp, this.newest);
    this.newest = event;
  }

  private finish(event: AuditEvent): void {
    if (event === this.newest) this.newest = undefined;
    else this.older.delete(event.stamp);
    for (const { line } of event.records) this.pendingBytes -= line.length;
    this.emit(event);
  }
}
