import type { Endpoint, SocketKind } from '../../analysis/socket-calls.js';
import { ValueSorter } from '../../analysis/value-sorter.js';
import type { Actor, Server } from '../../model/event.js';

/** The process that used a socket. Uses that follow each other share one. */
export interface SocketUser {
  /** Names the process. */
  process: string;
  /** Null for a process of no known session. */
  session: string | null;
  actor: Actor;
  server?: Server;
  /** When it had ended, if that is known. */
  until?: number;
}

/** An audited call that can explain packets. `hold` is the making of a socket that can send to any peer. */
export interface SocketUse extends Endpoint {
  action: 'connect' | 'accept' | 'bind' | 'listen' | 'hold';
  time: number;
  by: SocketUser;
  /** Unknown where neither a `socket` call nor the result shows it. */
  socket: SocketKind | undefined;
  /** Connects of the same moment, of which one has been taken to explain a flow that may have been this one's. */
  rivals: SocketUse[] | undefined;
}

export function socketUse(
  action: SocketUse['action'],
  time: number,
  by: SocketUser,
  socket: SocketKind | undefined,
  { host, port }: Endpoint,
): SocketUse {
  return { action, time, by, socket, host, port, rivals: undefined };
}

/** Uses that differ only in their times and endpoints. */
interface Series extends Pick<SocketUse, 'action' | 'by' | 'socket'> {
  /** The start of the second that has them all. */
  second: number;
  delays: number[];
  hosts: string[];
  ports: number[];
}

const SECOND_MS = 1000;

const inOrder = (a: SocketUse, b: SocketUse): number => a.time - b.time;

/** Sorts any number of uses by time, in bounded memory. A scan makes thousands in a second, which are stored as one. */
export class UseLog {
  private readonly sorter = new ValueSorter<Series>((a, b) => a.second - b.second);
  private last: Series | undefined;

  add({ action, time, by, socket, host, port }: SocketUse): void {
    const second = Math.floor(time / SECOND_MS) * SECOND_MS;
    let { last } = this;
    if (last?.second !== second || last.by !== by || last.action !== action || last.socket !== socket) {
      this.store();
      last = this.last = { second, action, by, socket, delays: [], hosts: [], ports: [] };
    }
    last.delays.push(time - second);
    last.hosts.push(host);
    last.ports.push(port);
  }

  /** It can be read once. */
  *sorted(): Generator<SocketUse, undefined> {
    this.store();
    let [uses, current]: [SocketUse[], number] = [[], 0];
    for (const { second, action, by, socket, delays, hosts, ports } of this.sorter.sorted()) {
      if (second !== current) {
        yield* uses.sort(inOrder);
        [uses, current] = [[], second];
      }
      for (let at = 0; at < ports.length; at++)
        uses.push(socketUse(action, second + delays[at]!, by, socket, { host: hosts[at]!, port: ports[at]! }));
    }
    yield* uses.sort(inOrder);
  }

  private store(): void {
    if (this.last) this.sorter.add(this.last);
  }
}
