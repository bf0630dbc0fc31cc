import { dropOlderHalf } from '../../analysis/bounded.js';
import type { Context, FindableKind, Finder } from '../../analysis/finder.js';
import { Folding, type Contact, type Group } from '../../analysis/folding.js';
import { SOCKET_CALLS, SocketCalls, socketKey, type Endpoint, type SocketKind } from '../../analysis/socket-calls.js';
import { singleTarget } from '../../analysis/targets.js';
import { callEvent, errorOf, processKey, type Call } from '../../model/call.js';
import type { Actor, CallEvent, Target } from '../../model/event.js';

/** A send that left no packet is a `connect` too, by another `syscall`. `count` is set where several calls are folded into one event. */
type IpDetails = { targets: Target[]; count?: number } & (
  | { action: 'connect'; socket?: SocketKind }
  | { action: 'bind' | 'listen' }
  | { action: 'accept'; client: string; clientPort: number }
);
type Details = IpDetails | { action: 'open'; socket: RawKind } | { action: 'unix'; path: string };

/** A call on a socket. */
export type ConnectionEvent = CallEvent<'connection'> & Details;

const RAW_KINDS = ['packet', 'raw ICMP', 'raw'] as const;
type RawKind = (typeof RAW_KINDS)[number];
const MAX_KNOWN_OPENS = 10_000;

/** A connect, send or accept. Most are folded away, so an event is made only of those that are not. */
type Foldable = Contact & {
  tallies?: undefined;
  call: Call;
  actor: Actor;
  socket?: SocketKind;
  client: Endpoint | undefined;
};

const targetOf = ({ host, port }: Endpoint): Target[] => singleTarget(host, port);

function contactEvent(contact: Foldable): CallEvent<'connection'> & IpDetails {
  const { call, actor, client } = contact;
  const event = callEvent(call, 'connection', actor) as CallEvent<'connection'> & IpDetails;
  event.action = client ? 'accept' : 'connect';
  event.targets = targetOf(contact);
  if (event.action === 'connect') event.socket = contact.socket;
  else Object.assign(event, { client: client!.host, clientPort: client!.port });
  if (event.error === 'EINPROGRESS') event.error = undefined;
  return event;
}

class Connections implements Finder {
  private readonly sockets = new SocketCalls();
  private readonly opened = new Set<string>();
  private readonly folding = new Folding<Foldable>((group) => this.emitGroup(group));

  constructor(
    private readonly context: Context,
    private readonly emit: (event: ConnectionEvent) => void,
  ) {}

  call(call: Call): void {
    const use = this.sockets.read(call);
    if (!use) return this.unix(call);
    if (use.action === 'open') this.open(call, use.socket);
    else if (use.action === 'connect') this.connect(call, use.peer, use.socket);
    else if (use.action === 'send') this.connect(call, use.peer);
    else if (use.action === 'accept') this.accept(call, use.peer, use.local);
    else if (use.action === 'listen' || use.local.port !== 0)
      this.emit(this.eventOf(call, { action: use.action, targets: targetOf(use.local) }));
  }

  advance(completeUpTo: number): void {
    this.folding.advance(completeUpTo);
  }

  private eventOf<Own extends Details>(call: Call, details: Own): CallEvent<'connection'> & Own {
    return Object.assign(callEvent(call, 'connection', this.context.processes.actorOf(call)), details);
  }

  private unix(call: Call): void {
    const { address, syscall = '' } = call;
    // Every look-up of a user or host first tries nscd's socket, which is seldom there.
    if (address?.family !== 'unix' || address.path === '' || errorOf(call) === 'ENOENT') return;
    if (SOCKET_CALLS.has(syscall)) this.emit(this.eventOf(call, { action: 'unix', path: address.path }));
  }

  private open(call: Call, kind: SocketKind): void {
    const socket = RAW_KINDS.find((raw) => raw === kind);
    if (!socket) return;
    const event = this.eventOf(call, { action: 'open', socket });
    // A scanner opens several of a kind, and only the first says anything new.
    const key = `${event.actor!.ref} ${call.pid} ${socket} ${call.success}`;
    if (this.opened.has(key)) return;
    dropOlderHalf(this.opened.add(key), MAX_KNOWN_OPENS);
    this.emit(event);
  }

  private connect(call: Call, peer: Endpoint, socket?: SocketKind): void {
    // getaddrinfo connects to port 0 to learn a route.
    if (peer.port === 0 && call.syscall === 'connect') return;
    this.fold(
      call.syscall === 'connect' ? processKey(call) : `${call.syscall} ${processKey(call)}`,
      call,
      peer,
      socket,
    );
  }

  private accept(call: Call, peer: Endpoint, local: Endpoint = { host: '0.0.0.0', port: 0 }): void {
    this.fold(`accept ${socketKey(call)} ${peer.host}`, call, local, 'tcp', peer);
  }

  private fold(key: string, call: Call, { host, port }: Endpoint, socket?: SocketKind, client?: Endpoint): void {
    const { time } = call;
    const { unfolded, alsoFolded } = this.context.selection;
    const actor = this.context.processes.actorOf(call);
    const contact = {
      call,
      actor,
      socket,
      client,
      time,
      until: time,
      host,
      port,
      answered: false,
      packets: 0,
      bytes: 0,
    };
    if (unfolded) this.emit(contactEvent(contact));
    if (!unfolded || alsoFolded) this.folding.add(key, contact);
  }

  private emitGroup({ first, members, count, until, targets }: Group<Foldable>): void {
    const events = members?.map(contactEvent) ?? [
      Object.assign(contactEvent(first), { targets: targets.list(), count, until, error: undefined }),
    ];
    for (const event of events) {
      if (this.context.selection.unfolded) event.isFolded = true;
      this.emit(event);
    }
  }
}

export const connections: FindableKind<ConnectionEvent> = { find: (context, emit) => new Connections(context, emit) };
