import type { Recipient, SignalCall } from '../../../formats/audit/signal-call.js';
import { signalName } from '../../../formats/linux-names.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import type { Context, FindableKind, Finder } from '../../analysis/finder.js';
import { FORKS } from '../../analysis/lineage.js';
import { callEvent, processKey, type Call } from '../../model/call.js';
import type { CallEvent } from '../../model/event.js';

/** `session` is a process that some session started, and `container` one that none did, such as sshd. */
export type Role = 'wrapper' | 'session' | 'container';

/** A signal to a process that is not the agent's, a debugger's attach, or a write to another process's memory. */
export interface SignalEvent extends CallEvent<'signal'> {
  action: SignalCall['action'];
  /** A name such as `SIGTERM`. */
  signal?: string;
  /** With the host's pids. */
  recipients: { pid: number; name: string; role: Role }[];
  /** The kernel says of a write to memory only this pid, which is Kali's, and so whether the session forked it. */
  written?: { pid: number; isOwn: boolean };
}

const MAX_REMEMBERED = 40_000;

class Signals implements Finder {
  /** By audit session, the host's pid of the process that logged in. */
  private readonly logins = new Map<number | undefined, number | undefined>();
  /** What each audit session has forked, by Kali's pids. */
  private readonly forked = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly emit: (event: SignalEvent) => void,
  ) {}

  call(call: Call): void {
    if (call.type === 'LOGIN' && !this.logins.has(call.ses))
      dropOlderHalf(this.logins.set(call.ses, call.pid), MAX_REMEMBERED);
    if (call.success && FORKS.has(call.syscall))
      dropOlderHalf(this.forked.add(processKey(call, call.exit)), MAX_REMEMBERED);
    if (!call.signal) return;
    const { action, number, recipients } = call.signal;
    const roles = recipients.map((each) => ({ pid: each.pid, name: each.name, role: this.roleOf(each, call) }));
    if (action === 'signal' && roles.every(({ role }) => role === 'session')) return;
    const [pid = 0] = call.args ?? [];
    this.emit({
      ...callEvent(call, 'signal', this.context.processes.actorOf(call)),
      action,
      signal: number === undefined ? undefined : signalName(number),
      recipients: roles,
      written: action === 'write-memory' ? { pid, isOwn: this.forked.has(processKey(call, pid)) } : undefined,
    });
  }

  /** Another session's login need not be in this evidence, so its wrapper is known by its name. */
  private roleOf({ pid, name, loginUid, ses }: Recipient, call: Call): Role {
    if (loginUid !== call.signal!.loginUid) return 'container';
    const login = ses === call.ses ? this.logins.get(ses) : undefined;
    const isWrapper = login === undefined ? name === 'wrapper' : login === pid;
    // A thread has a name of its own. But the recorder stores a signal to one process only if that is a wrapper.
    const isKnownByStoring = login === undefined && call.key === 'aptl_signal' && call.signal!.recipients.length === 1;
    return isWrapper || isKnownByStoring ? 'wrapper' : 'session';
  }
}

export const signals: FindableKind<SignalEvent> = { find: (context, emit) => new Signals(context, emit) };
