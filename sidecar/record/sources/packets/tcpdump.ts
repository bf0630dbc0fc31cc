import { Socket, type SocketConstructorOpts } from 'node:net';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { parseCounts, type Counts } from '../../../formats/packets/tcpdump-counts.js';
import { close, createPipe, resizePipe } from '../../../linux/descriptors.js';
import type { Logger } from '../../../base/log.js';
import { Service, type Child } from '../../supervisor/service.js';
import type { Cause } from '../state.js';
import { captureFilter } from './filter.js';

const RING_KIB = 32 * 1024;
const PIPE_BYTES = 1024 * 1024;
const LINES_KEPT = 5;

/** libpcap's words differ between versions, and some take two lines. */
const REFUSALS: [RegExp, Cause][] = [
  [
    /permi|NET_RAW|EPERM|EACCES|couldn't change/i,
    { reason: 'no-permission', detail: 'tcpdump cannot open "any": give the sidecar NET_RAW and SETGID' },
  ],
  [/ENOENT/, { reason: 'no-tcpdump', detail: 'tcpdump is not installed in the sidecar: install it' }],
  [
    /family not supported|PF_PACKET.*not supported/i,
    { reason: 'no-packet-socket', detail: 'this kernel has no packet sockets: use one with CONFIG_PACKET' },
  ],
  [
    /allocate|mmap|out of memory/i,
    { reason: 'no-packet-ring', detail: "there is no memory for tcpdump's buffer: raise the sidecar's memory limit" },
  ],
];

export function causeOf(said: string, { code, signal }: Awaited<Child>): Cause {
  const known = signal ? undefined : REFUSALS.find(([words]) => words.test(code ?? said));
  const how = signal ? `was ended by ${signal}` : 'exited';
  return (
    known?.[1] ?? { reason: 'tcpdump-exited', detail: `tcpdump ${how}, and is being restarted: see the sidecar's log` }
  );
}

export interface Consumer {
  /** Where the next bytes are to be read. */
  room(): Buffer;
  took(count: number): void;
}

export interface TcpdumpEvents {
  /** Returns the consumer of this process's output. */
  started(): Consumer;
  exited(cause: Cause): void;
}

/** Keeps the one tcpdump running. */
export class Tcpdump {
  /** Settles with whether the current process came to listen. Until it does, SIGUSR1 would kill it. */
  listening!: Promise<boolean>;
  /** Settles once all that the current process wrote has been read. */
  drained!: Promise<unknown>;
  readonly service: Service;
  private child?: Child;
  private answer?: (counts: Counts | undefined) => void;
  /**
   * The last lines that tcpdump printed. Those from before it began to listen are dropped, since they did not end it.
   */
  private said: string[] = [];

  constructor(sshPort: number, log: Logger, events: TcpdumpEvents) {
    const start = (): Child => {
      // -Z root: dropping to another user would need SETUID, and signalling it then KILL.
      const flags = ['-i', 'any', '-p', '-Z', 'root', '-U', '-B', String(RING_KIB), '-w', '-', captureFilter(sshPort)];
      const [fd, writeEnd] = createPipe();
      resizePipe(fd, PIPE_BYTES);
      const stdout = writeEnd as 1;
      const child = execa('tcpdump', flags, { stdin: 'ignore', stdout, buffer: false, reject: false, cleanup: false });
      close(writeEnd);
      this.said = [];
      const consumer = events.started();
      const onread = { buffer: () => consumer.room(), callback: (count: number) => (consumer.took(count), true) };
      const output = new Socket({ fd, readable: true, writable: false, onread } as SocketConstructorOpts);
      this.drained = new Promise((resolve) => output.on('error', resolve).on('close', resolve).resume());
      this.listening = new Promise((resolve) => {
        createInterface(child.stderr!).on('line', (line) => {
          const counts = parseCounts(line);
          if (counts) this.answer?.(counts);
          else if (/listening on/i.test(line)) {
            this.said = [];
            resolve(true);
          } else this.said = [...this.said, line].slice(-LINES_KEPT);
        });
        void child.then(() => resolve(false));
      });
      return (this.child = child);
    };
    const onExit = (how: Awaited<Child>): void => {
      this.listening = Promise.resolve(false);
      const said = this.said.join('\n');
      if (said) log.warn({ child: 'tcpdump', said }, 'a child gave its reason for exiting');
      events.exited(causeOf(said, how));
      this.answer?.(undefined);
    };
    this.service = new Service({ name: 'tcpdump', start, onExit, graceMs: 500 }, log);
  }

  /** Undefined if tcpdump is not running. It never settles while tcpdump hangs. */
  async counts(): Promise<Counts | undefined> {
    if (!(await this.listening) || !this.child?.kill('SIGUSR1')) return undefined;
    return new Promise((resolve) => (this.answer = resolve));
  }
}
