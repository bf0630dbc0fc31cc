import { plural } from '../../base/amounts.js';
import type { Redactor } from '../redact/redactor.js';
import { errorOf, rowOf, type Call } from './call.js';
import { Folding, type Contact, type Group } from './folding.js';
import type { Processes } from './processes.js';
import type { Actor, Emit, Row } from './row.js';
import { describeTargets, endpoint, singleTarget } from './targets.js';

/** An audited call that can explain packets. */
export interface SocketUse {
  use: 'connect' | 'accept' | 'listen' | 'raw';
  time: number;
  /** When its process had ended, if that is known. */
  until?: number;
  /** Null for a process of no known session. */
  session: string | null;
  actor: Actor;
  /** The peer, or for `listen` the local address. */
  host: string;
  port: number;
  /** What the socket can carry, where the call shows it. */
  protocol?: string;
}

export const SOCKET_CALLS = new Set(['socket', 'connect', 'bind', 'listen', 'accept', 'accept4']);

/** Results that only a TCP connect gives, and only after its SYN has left. */
const TCP_RESULTS = new Set(['EINPROGRESS', 'ECONNREFUSED', 'ETIMEDOUT', 'EHOSTUNREACH', 'EINTR', 'errno 512']);
const AF_PACKET = 17;
const SOCK_RAW = 3;
const SOCK_PACKET = 10;
const INET_FAMILIES = [2, 10];
const ICMP_PROTOCOLS = [1, 58];
const MAX_KNOWN_SOCKETS = 10_000;

type Connect = Contact & { row: Row };

/** Turns socket calls into rows, and into the uses by which flows are attributed. */
export class Sockets {
  private readonly bound = new Map<string, { host: string; port: number }>();
  private readonly opened = new Set<string>();
  private readonly folding = new Folding<Connect>((group) => this.emitGroup(group));

  constructor(
    private readonly processes: Processes,
    private readonly redactor: Redactor,
    private readonly emit: Emit,
    private readonly onUse: (use: SocketUse) => void,
  ) {}

  add(call: Call): void {
    const { address, syscall } = call;
    const actor = this.processes.actorOf(call);
    if (syscall === 'socket') this.open(call, actor);
    else if (address?.family === 'unix') this.local(call, actor, address.path);
    else if (syscall === 'listen') this.listen(call, actor);
    else if (address?.family !== 'inet') return;
    else if (syscall === 'connect') this.connect(call, actor, address.host, address.port);
    else if (syscall === 'bind') this.bind(call, actor, address.host, address.port);
    else if (call.success) this.accept(call, actor, address.host, address.port);
  }

  flush(): void {
    this.folding.flush();
  }

  private use(use: SocketUse['use'], call: Call, actor: Actor, host: string, port: number, protocol?: string): void {
    const until = use === 'connect' ? undefined : this.processes.endOf(call);
    this.onUse({ use, time: call.time, until, session: call.owner.session, actor, host, port, protocol });
  }

  private open(call: Call, actor: Actor): void {
    const [family = 0, flags = 0, protocol = 0] = call.args ?? [];
    // The type's upper bits are SOCK_NONBLOCK and SOCK_CLOEXEC.
    const type = flags & 0xf;
    const linkLevel = family === AF_PACKET || type === SOCK_PACKET;
    if (!linkLevel && !(INET_FAMILIES.includes(family) && type === SOCK_RAW)) return;
    const icmp = !linkLevel && ICMP_PROTOCOLS.includes(protocol);
    const text = `open a ${linkLevel ? 'packet' : icmp ? 'raw ICMP' : 'raw'} socket`;
    // A scanner opens several of a kind, and only the first says anything new.
    const key = `${actor.ref} ${actor.pid} ${text} ${call.success}`;
    if (this.opened.has(key)) return;
    if (this.opened.size >= MAX_KNOWN_SOCKETS) this.opened.clear();
    this.opened.add(key);
    this.emit(rowOf(call, 'connection', text, { actor }));
    if (call.success) this.use('raw', call, actor, '', 0, icmp ? 'icmp' : undefined);
  }

  private local(call: Call, actor: Actor, path: string): void {
    // Every look-up of a user or host first tries nscd's socket, which is seldom there.
    if (path === '' || errorOf(call) === 'ENOENT') return;
    const shown = this.redactor.text(path);
    this.emit(rowOf(call, 'connection', `${call.syscall} ${shown}`, { actor, paths: [shown] }));
  }

  private connect(call: Call, actor: Actor, host: string, port: number): void {
    const error = errorOf(call);
    // getaddrinfo connects to port 0 to learn a route, and a second call on a socket only asks how the first went.
    if (port === 0 || error === 'EALREADY' || error === 'EISCONN') return;
    if (!error || TCP_RESULTS.has(error)) this.use('connect', call, actor, host, port, error && 'tcp');
    const details = { actor, targets: singleTarget(host, port), error: error === 'EINPROGRESS' ? undefined : error };
    this.fold(`connect ${call.ses} ${call.pid}`, rowOf(call, 'connection', `connect ${endpoint(host, port)}`, details));
  }

  private bind(call: Call, actor: Actor, host: string, port: number): void {
    if (call.success) {
      if (this.bound.size >= MAX_KNOWN_SOCKETS) this.bound.clear();
      this.bound.set(socketKey(call), { host, port });
    }
    if (port === 0) return;
    this.emit(rowOf(call, 'connection', `bind ${endpoint(host, port)}`, { actor, targets: singleTarget(host, port) }));
    if (call.success) this.use('listen', call, actor, host, port, 'udp');
  }

  private listen(call: Call, actor: Actor): void {
    const address = this.bound.get(socketKey(call));
    if (!address) return;
    const { host, port } = address;
    const text = `listen on ${port === 0 ? 'a port that the kernel chose' : endpoint(host, port)}`;
    this.emit(rowOf(call, 'connection', text, { actor, targets: singleTarget(host, port) }));
    if (call.success && port !== 0) this.use('listen', call, actor, host, port, 'tcp');
  }

  private accept(call: Call, actor: Actor, client: string, clientPort: number): void {
    const { host = '0.0.0.0', port = 0 } = this.bound.get(socketKey(call)) ?? {};
    this.use('accept', call, actor, client, clientPort, 'tcp');
    const text = `accept ${endpoint(client, clientPort)}${port === 0 ? '' : ` on port ${port}`}`;
    const row = rowOf(call, 'connection', text, { actor, client, targets: singleTarget(host, port) });
    this.fold(`accept ${socketKey(call)} ${client}`, row);
  }

  private fold(key: string, row: Row): void {
    const { host, ports } = row.targets![0]!;
    const port = ports[0]?.[0] ?? 0;
    this.folding.add(key, { row, time: row.time, until: row.time, host, port, answered: false, packets: 0, bytes: 0 });
  }

  private emitGroup({ first: { row }, members, count, until, targets: set }: Group<Connect>): void {
    if (members) return members.forEach((member) => this.emit(member.row));
    const targets = set.list();
    const what = row.client ? `accept ${row.client} on` : 'connect';
    const text = `${what} ${describeTargets(targets)}, ${plural(count, 'call')}`;
    this.emit({ ...row, text, targets, count, until, error: undefined });
  }
}

const socketKey = (call: Call): string => `${call.ses} ${call.pid} ${call.args?.[0]}`;
