import { posix } from 'node:path';
import { processKey, type Call } from '../model/call.js';
import type { Server } from '../model/event.js';
import { dropOlderHalf } from './bounded.js';

/** Past any of these, the older half is forgotten. */
const MAX_PROCESSES = 40_000;
const MAX_SOCKETS = 4096;
const MAX_CONNECTS_OF_A_SOCKET = 4096;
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
  // The copy lets go of the log's chunk.
  return structuredClone(cwd && !/^[@/]/.test(address.path) ? posix.join(cwd, address.path) : address.path);
}

/**
 * A tmux or screen server runs its clients' commands in the audit session that started it. So each process is marked
 * with the nearest server above it, and the sessions that connected to that server are offered its events.
 */
export class Servers {
  private readonly members = new Map<string, Member>();
  private readonly connects = new Map<string, Connect[]>();
  /** The times at which each socket's name was taken. */
  private readonly binds = new Map<string, number[]>();

  /** The server that the caller is, or descends from. */
  see(call: Call): Server | undefined {
    const socket = call.success && call.address && socketOf(call);
    const { session } = call.owner;
    if (socket && session && call.syscall === 'connect') this.addConnect(socket, { time: call.time, session });
    const above = this.members.size > 0 ? this.serverOf(call) : undefined;
    if (!socket || !session || call.syscall !== 'bind') return above;
    this.binds.set(socket, [...(this.binds.get(socket) ?? []).slice(-MAX_CLIENTS), call.time]);
    dropOlderHalf(this.binds, MAX_SOCKETS);
    // A program in a tmux pane that binds a socket of its own still runs under tmux.
    if (!above) this.members.set(processKey(call), { server: { socket, session, since: call.time }, own: true });
    return above;
  }

  /** Nothing unless another session had connected by `time`. */
  withClients(server: Server, time: number): Server | undefined {
    const { socket, session, since } = server;
    const end = Math.min(time, ...(this.binds.get(socket) ?? []).filter((bound) => bound > since));
    const connects = this.connects.get(socket) ?? [];
    const clients = new Set<string>();
    for (let index = connects.length - 1; index >= 0 && clients.size < MAX_CLIENTS; index--) {
      const connect = connects[index]!;
      if (connect.time < since) break;
      if (connect.time <= end && connect.session !== session) clients.add(connect.session);
    }
    return clients.size > 0 ? { ...server, clients: [...clients] } : undefined;
  }

  private serverOf(call: Call): Server | undefined {
    const key = processKey(call);
    const [known, parent] = [this.members.get(key), this.members.get(processKey(call, call.ppid))];
    this.members.delete(key);
    const member = known?.own ? known : parent ? { server: parent.server } : known;
    if (member && call.syscall !== 'exit_group') this.members.set(key, member);
    dropOlderHalf(this.members, MAX_PROCESSES);
    return member?.server;
  }

  /** They are kept in time order, and a session's repeats of one second are one. */
  private addConnect(socket: string, connect: Connect): void {
    const connects = this.connects.get(socket) ?? [];
    const before = connects.findLastIndex(({ time }) => time <= connect.time);
    const previous = connects[before];
    if (previous?.session === connect.session && connect.time - previous.time < 1000) return;
    connects.splice(before + 1, 0, connect);
    if (connects.length > MAX_CONNECTS_OF_A_SOCKET) connects.splice(0, MAX_CONNECTS_OF_A_SOCKET / 2);
    this.connects.set(socket, connects);
    dropOlderHalf(this.connects, MAX_SOCKETS);
  }
}
