import type { AuditEvent, AuditRecord } from '../../../formats/audit/assemble.js';
import { field, pathItemsOf, recordOf } from '../../../formats/audit/fields.js';
import { actionOf, FILE_TYPE, fileCallOf, isOfType, type FileCall } from '../../../formats/audit/file-call.js';
import { AT_FDCWD } from '../../../formats/audit/open-flags.js';
import { syscallFieldsOf } from '../../../formats/audit/records.js';
import type { Actor } from './actor.js';
import { KEYS } from './rules.js';

/** null, zero and full, which discard what is written; the caller's own terminal; and the maker of new terminals. */
const QUIET_DEVICES = new Set(['01:03', '01:05', '01:07', '05:00', '05:02']);
/** AF_UNIX, and the socket that glibc tries before each look-up of a user or host. */
const NSCD = `0100${Buffer.from('/var/run/nscd/socket\0').toString('hex').toUpperCase()}`;
const ENOENT = -2;

const MAX_PROCESSES = 16_384;
/** Of all processes together. Each is about a kilobyte. */
const MAX_HELD_OPENS = 8192;

interface Process {
  ses: number;
  /** Its first record, which names its parent even if that one then exits. */
  firstCall?: { event: AuditEvent; ppid: number };
  /** Whether any of its records has been stored. */
  stored: boolean;
  /**
   * Its opens of folders, oldest first. They are held back until it makes a change through a descriptor. From then on
   * this is undefined, and each open is stored.
   */
  opens: { event: AuditEvent; fd: number }[] | undefined;
}

const isNscdMiss = (event: AuditEvent, call: AuditRecord): boolean => {
  const { exit, name } = syscallFieldsOf(call);
  const address = exit === ENOENT && name === 'connect' ? recordOf(event, 'SOCKADDR') : undefined;
  return address !== undefined && field(address, 'saddr')?.startsWith(NSCD) === true;
};

const opensQuietDevice = ({ flags, action, operands: [file] }: FileCall): boolean =>
  flags !== undefined &&
  action !== 'create' &&
  file !== undefined &&
  isOfType(file, FILE_TYPE.device) &&
  QUIET_DEVICES.has(field(file.record, 'rdev') ?? '');

const descriptorsOf = ({ descriptor, operands }: FileCall): number[] => [
  ...(descriptor ? [descriptor.fd] : []),
  ...operands.filter(({ name, from }) => from !== AT_FDCWD && name![0] !== '/').map(({ from }) => from),
];

/** Decides which calls are stored. docs/audit.md names all that it leaves out. */
export class Selection {
  private readonly processes = new Map<number, Process>();
  private heldOpens = 0;

  /** The events to store now: none, or this one after any earlier ones that explain it. */
  take(event: AuditEvent, call: AuditRecord, { key, ses, pid, ppid = NaN }: Actor): AuditEvent[] {
    const process = this.processOf(pid, ses);
    if (key === KEYS.pid) {
      if (!process.stored) process.firstCall ??= { event, ppid };
      return [];
    }
    if (key === KEYS.exit) this.forget(pid);
    const events = key !== KEYS.exit ? this.select(event, call, key, process, ppid) : process.stored ? [] : [event];
    if (events.length === 0 || process.stored) return events;
    const { firstCall } = process;
    Object.assign(process, { stored: true, firstCall: undefined });
    const orphaned = firstCall && firstCall.ppid !== ppid ? [firstCall.event] : [];
    return [...this.firstCallsOfAncestors(firstCall?.ppid ?? ppid, ses), ...orphaned, ...events];
  }

  /**
   * The first records of this process and its ancestors, as far as none has a stored record. A child can make calls
   * before its parent's fork has returned and been audited.
   */
  private firstCallsOfAncestors(pid: number, ses: number): AuditEvent[] {
    const firstCalls = [];
    for (let at = this.processes.get(pid); at?.firstCall && at.ses === ses;) {
      const { event, ppid } = at.firstCall;
      firstCalls.push(event);
      Object.assign(at, { stored: true, firstCall: undefined });
      at = this.processes.get(ppid);
    }
    return firstCalls.reverse();
  }

  private select(
    event: AuditEvent,
    call: AuditRecord,
    key: string | undefined,
    process: Process,
    ppid: number,
  ): AuditEvent[] {
    if (key === KEYS.net && isNscdMiss(event, call)) return [];
    // An event that has lost records cannot be shown to be noise.
    if ((key !== KEYS.fs && key !== KEYS.folder) || !recordOf(event, 'PROCTITLE')) return [event];
    const { name: syscall = '', exit = NaN } = syscallFieldsOf(call);
    // Only an open can be noise. Any other call is decoded only for the opens that it may release.
    if (actionOf(syscall) !== 'write' && !process.opens && !this.processes.get(ppid)?.opens?.length) return [event];
    const file = fileCallOf(event, call, syscall, pathItemsOf(event));
    if (!file) return [event];
    if (opensQuietDevice(file)) return [];
    if (file.action !== 'read' || syscall === 'open_by_handle_at')
      return [...this.releaseOpens(process, ppid, descriptorsOf(file)), event];
    if (!file.operands[0] || !isOfType(file.operands[0], FILE_TYPE.folder)) return [];
    if (!process.opens) return [event];
    process.opens.push({ event, fd: exit });
    if (++this.heldOpens > MAX_HELD_OPENS) this.dropHeldOpens();
    return [];
  }

  /**
   * Stops holding back the opens that can have made these descriptors: the process's own, and its parent's of the same
   * numbers.
   */
  private releaseOpens(process: Process, ppid: number, fds: number[]): AuditEvent[] {
    if (fds.length === 0) return [];
    const own = process.opens ?? [];
    process.opens = undefined;
    const parent = this.processes.get(ppid);
    const inherits = parent?.ses === process.ses && parent.opens?.some(({ fd }) => fds.includes(fd));
    const opens = [...(inherits ? parent.opens!.splice(0) : []), ...own];
    this.heldOpens -= opens.length;
    return opens.map(({ event }) => event);
  }

  /**
   * Drops the older half of the opens of a process that holds very many. Without such a process, it drops all those of
   * the oldest processes, which may have been killed.
   */
  private dropHeldOpens(): void {
    let most: unknown[] = [];
    for (const { opens } of this.processes.values()) if (opens && opens.length > most.length) most = opens;
    if (most.length >= MAX_HELD_OPENS / 4) return void (this.heldOpens -= most.splice(0, most.length >> 1).length);
    for (const { opens } of this.processes.values())
      if (this.heldOpens > MAX_HELD_OPENS / 2) this.heldOpens -= opens?.splice(0).length ?? 0;
  }

  private processOf(pid: number, ses: number): Process {
    const known = this.processes.get(pid);
    if (known?.ses === ses) return known;
    this.forget(pid);
    // Audit says nothing of a process that a signal ends.
    if (this.processes.size >= MAX_PROCESSES)
      for (const old of [...this.processes.keys()].slice(0, MAX_PROCESSES / 2)) this.forget(old);
    const process = { ses, stored: false, opens: [] };
    this.processes.set(pid, process);
    return process;
  }

  private forget(pid: number): void {
    this.heldOpens -= this.processes.get(pid)?.opens?.length ?? 0;
    this.processes.delete(pid);
  }
}
