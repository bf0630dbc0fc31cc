import { createInterface } from 'node:readline';
import { execa } from 'execa';
import type { Logger } from '../../log.js';
import { Service, type Child } from '../../supervisor/service.js';
import type { Cause } from '../state.js';
import { captureFilter } from './filter.js';

const RING_KIB = 32 * 1024;

export interface Counts {
  received: number;
  dropped: number;
}

/** The line that tcpdump prints on SIGUSR1. */
export function parseCounts(line: string): Counts | undefined {
  const match = /(\d+) packets? received by filter, (\d+) packets? dropped by kernel/.exec(line);
  return match ? { received: Number(match[1]), dropped: Number(match[2]) } : undefined;
}

function causeOf(lastLine: string, how: Awaited<Child>): Cause {
  if (how.code === 'ENOENT')
    return { reason: 'no-tcpdump', detail: 'tcpdump is not installed in the sidecar: install it' };
  if (/permi/i.test(lastLine))
    return { reason: 'no-permission', detail: 'tcpdump cannot open "any": give the sidecar NET_RAW and SETGID' };
  return { reason: 'tcpdump-exited', detail: `tcpdump exited (${how.signal ?? lastLine}), and is being restarted` };
}

export interface TcpdumpEvents {
  /** Returns the consumer of this process's output. */
  started(): (chunk: Buffer) => void;
  exited(cause: Cause): void;
}

/** Keeps the one tcpdump running. */
export class Tcpdump {
  /** Settles with whether the current process came to listen. Until it does, SIGUSR1 would kill it. */
  listening!: Promise<boolean>;
  readonly service: Service;
  private child?: Child;
  private answer?: (counts: Counts | undefined) => void;
  private lastLine = '';

  constructor(sshPort: number, log: Logger, events: TcpdumpEvents) {
    const start = (): Child => {
      // -Z root: dropping to another user would need SETUID, and signalling it then KILL.
      const flags = ['-i', 'any', '-p', '-Z', 'root', '-U', '-B', String(RING_KIB), '-w', '-', captureFilter(sshPort)];
      const child = execa('tcpdump', flags, { stdin: 'ignore', buffer: false, reject: false, cleanup: false });
      child.stdout.on('data', events.started());
      this.listening = new Promise((resolve) => {
        createInterface(child.stderr).on('line', (line) => {
          const counts = parseCounts(line);
          if (counts) this.answer?.(counts);
          else if (line.includes('listening on')) resolve(true);
          else this.lastLine = line;
        });
        void child.then(() => resolve(false));
      });
      return (this.child = child);
    };
    const onExit = (how: Awaited<Child>): void => {
      this.listening = Promise.resolve(false);
      events.exited(causeOf(this.lastLine, how));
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
