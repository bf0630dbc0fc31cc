import { posix } from 'node:path';
import { firstIndex } from '../../base/sorted.js';
import { processKey, type Call } from '../model/call.js';
import type { Server } from '../model/event.js';
import { dropOlderHalf, RecentMap } from './bounded.js';

/** Past any of these, the oldest are forgotten. */
const MAX_PROCESSES = 40_000;
const MAX_SOCKETS = 4096;
const MAX_CONNECTS_OF_A_SOCKET = 4096;
const MAX_EARLIER_BINDS = 32;
/** An event names this many of the latest clients. */
const MAX_CLIENTS = 32;

interface Connect {
  time: number;
  session: string;
}

/** `own` is set for the server itself. */
type Member = { server: Server; own?: true };

function socketOf({ address, cwd }: Call): string | undefined {
  if (address?.family !== 'unix' || address.path === '') return undefined;
  return cwd && !/^[@/]/.test(address.path) ? posix.join(cwd, address.path) : address.path;
}

/**
 * A tmux or screen server runs its clients' commands in the audit session that started it. So each process is marked
 * with the nearest server above it, and the sessions that connected to that server are offered its events.
 */
export class Servers {
  private readonly members = new RecentMap<string, Member>(MAX_PROCESSES);
  private readonly connects = new Map<string, Connect[]>();
  /** The times at which each socket's name was taken. */
  private readonly binds = new Map<string, number[]>();
  private lastAnswer?: { connects: Connect[]; count: number; since: number; session: string; answer?: Server };

  /** The server that the caller is, or descends from. */
  see(call: Call): Server | undefined {
    const socket = call.success && call.address && socketOf(call);
    const { session } = call.owner;
    if (socket && session && call.syscall === 'connect') this.addConnect(socket, { time: call.time, session });
    const above = this.members.size > 0 ? this.serverOf(call) : undefined;
    if (!socket || !session || call.syscall !== 'bind') return above;
    this.binds.set(socket, [...(this.binds.get(socket) ?? []).slice(-MAX_EARLIER_BINDS), call.time]);
    dropOlderHalf(this.binds, MAX_SOCKETS);
    // A program in a tmux pane that binds a socket of its own still runs under tmux.
    if (!above) this.members.use(processKey(call), { server: { socket, session, since: call.time }, own: true });
    return above;
  }

  /** Nothing unless another session had connected by `time`. */
  withClients(server: Server, time: number): Server | undefined {
    const { socket, session, since } = server;
    const end = Math.min(time, ...(this.binds.get(socket) ?? []).filter((bound) => bound > since));
    const connects = this.connects.get(socket) ?? [];
    const count = firstIndex(connects, (connect) => connect.time > end);
    // A server's events come many at a time between two connects.
    const last = this.lastAnswer;
    if (last?.connects === connects && last.count === count && last.since === since && last.session === session)
      return last.answer;
    const clients = new Set<string>();
    for (let index = count - 1; index >= 0 && connects[index]!.time >= since && clients.size < MAX_CLIENTS; index--)
      if (connects[index]!.session !== session) clients.add(connects[index]!.session);
    const answer = clients.size > 0 ? { ...server, clients: [...clients] } : undefined;
    this.lastAnswer = { connects, count, since, session, answer };
    return answer;
  }

  private serverOf(call: Call): Server | undefined {
    const key = processKey(call);
    const known = this.members.get(key);
    const above = known?.own ? undefined : this.members.get(processKey(call, call.ppid))?.server;
    const member = above && above !== known?.server ? { server: above } : known;
    if (call.syscall === 'exit_group') this.members.delete(key);
    else if (member) this.members.use(key, member);
    return member?.server;
  }

  /** They are kept in time order, and a session's repeats of one second are one. */
  private addConnect(socket: string, connect: Connect): void {
    const connects = this.connects.get(socket) ?? [];
    const before = connects.findLastIndex(({ time }) => time <= connect.time);
    const previous = connects[before];
    if (previous?.session === connect.session && connect.time - previous.time < 1000) return;
    this.lastAnswer = undefined;
    connects.splice(before + 1, 0, connect);
    if (connects.length > MAX_CONNECTS_OF_A_SOCKET) connects.splice(0, MAX_CONNECTS_OF_A_SOCKET / 2);
    this.connects.set(socket, connects);
    dropOlderHalf(this.connects, MAX_SOCKETS);
  }
}
