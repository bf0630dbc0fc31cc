import { makeNonblocking, pipeCapacity } from '../../linux/descriptors.js';
import { FAILED, HUNG_UP, READABLE, WRITABLE, type Poller, type Watch } from '../../linux/poller.js';
import { hidesInput, resize, windowSize, type WindowSize } from '../../linux/terminal.js';
import { TerminalCarrier, PipeCarrier, type Carrier } from './carriers.js';
import type { ChannelEnds, Ending, PipeEnds, PtyEnds, StreamName } from './ends.js';
import { Pacer } from './pacer.js';
import { Pump, type PumpHooks } from './pump.js';

/** More than a PTY holds, so all that the shell wrote is delivered. A job that goes on printing is cut off here. */
const MAX_PTY_DRAIN = 128 * 1024;
/** How often a peer may make a terminal blocking before its session is ended. */
const MAX_TIMES_MADE_BLOCKING = 3;

export type ChunkKind = StreamName | 'hidden-input';

/** Is told of everything that the relay delivers, and can hold it back. */
export interface RelayObserver {
  admit: PumpHooks['admit'];
  chunk(kind: ChunkKind, length: number, carrier: Carrier): void;
  resize(size: WindowSize): void;
}

export type Outcome = 'exit' | 'disconnect' | 'protocol';

export interface RelayEvents {
  /** This process has closed a stream's descriptors. */
  released?(stream: StreamName, ending: Ending): void;
  finished(outcome: Outcome): void;
}

/** Carries a channel between sshd and the shell: in the sidecar, or in the wrapper while the sidecar is away. */
export class Relay {
  private readonly pumps = new Map<StreamName, Pump>();
  private readonly watches = new Map<StreamName, Watch[]>();
  private exited = false;
  private inputHungUp = false;
  private stopped = false;
  private timesMadeBlocking = 0;

  constructor(
    private readonly ends: ChannelEnds,
    private readonly poller: Poller,
    private readonly observer: RelayObserver,
    private readonly events: RelayEvents,
  ) {
    for (const [stream, fds] of ends.held) {
      if (ends.kind === 'pty') this.addPty(fds as PtyEnds);
      else this.addPipe(stream, fds as PipeEnds);
    }
    // An earlier relay may have left bytes in a shared buffer, or every stream ended. No event would come for either.
    poller.later(() => {
      this.syncSize();
      for (const pump of this.pumps.values()) pump.run();
      this.finishIfOver();
    });
  }

  /** Whether `stop` would lose nothing now. */
  get idle(): boolean {
    return this.ends.kind === 'pipes' || [...this.pumps.values()].every((pump) => pump.carrier.pending === 0);
  }

  /**
   * As sshd does: close the shell's stdin, then pass on its output up to EOF, or what a PTY holds now.
   * With `closeOnExit`, pipes too end with what they hold now, whether or not a job keeps them open.
   */
  shellExited(closeOnExit: boolean): void {
    this.exited = true;
    if (this.ends.kind === 'pty') {
      this.pumps.get('input')?.stop();
      this.pumps.get('output')?.drain(MAX_PTY_DRAIN);
    } else {
      this.pumps.get('input')?.end('broken');
      for (const [stream, [pipe]] of closeOnExit ? [...this.ends.held] : [])
        this.pumps.get(stream)!.drain(pipeCapacity(pipe!));
    }
    this.finishIfOver();
  }

  /** Gives the inner terminal the outer one's size. */
  syncSize(): void {
    const fds = this.ends.kind === 'pty' && !this.stopped && this.ends.held.get('output');
    if (!fds) return;
    const [wanted, actual] = fds.map(windowSize);
    if (!wanted || !actual) return;
    // A size that a program set inside, as `stty cols 200` does, stands until the client's own changes.
    const known = this.ends.size;
    if (wanted.cols === known.cols && wanted.rows === known.rows) return;
    this.ends.size = wanted;
    resize(fds[1]!, wanted);
    this.observer.resize(wanted);
  }

  /** Leaves the descriptors open, for another relay to go on with. */
  stop(): void {
    this.stopped = true;
    for (const pump of this.pumps.values()) pump.stop();
    for (const watch of [...this.watches.values()].flat()) watch.cancel();
  }

  private addPump(stream: StreamName, carrier: Carrier, hooks: Partial<PumpHooks> & Pick<PumpHooks, 'blocked'>): Pump {
    const pump = new Pump(carrier, this.poller, {
      admit: (length, retry) => this.observer.admit(length, retry),
      delivered: (length) => this.observer.chunk(stream, length, carrier),
      ended: (ending) => this.release(stream, ending),
      ...hooks,
    });
    this.pumps.set(stream, pump);
    return pump;
  }

  private addPipe(stream: StreamName, fds: PipeEnds): void {
    const pump = this.addPump(stream, new PipeCarrier(fds), { blocked: (waiting) => to.want(WRITABLE, waiting) });
    const from = this.poller.watch(fds[0], READABLE, (events) => {
      pump.run();
      if (stream !== 'input' || !(events & HUNG_UP)) return;
      this.inputHungUp = true;
      this.finishIfOver();
    });
    const to = this.poller.watch(fds[1], 0, (events) => (events & FAILED ? pump.end('broken') : pump.run()));
    this.watches.set(stream, [from, to]);
  }

  private addPty([outer, master]: PtyEnds): void {
    const mayHaveBlocked = (): void => {
      if ([outer, master].filter(makeNonblocking).length && ++this.timesMadeBlocking > MAX_TIMES_MADE_BLOCKING)
        this.finish('protocol');
    };
    const hangUp = (): void => this.release('output', 'broken');
    const typed = new TerminalCarrier(outer, master);
    let kind: ChunkKind = 'input';
    const input = this.addPump('input', typed, {
      // A resize reaches the outer terminal before the keys that follow it, but its signal may come after them.
      taken: () => {
        this.syncSize();
        kind = hidesInput(master) ? 'hidden-input' : 'input';
      },
      delivered: (length) => this.observer.chunk(kind, length, typed),
      blocked: (waiting) => inner.want(WRITABLE, waiting),
      mayHaveBlocked,
      ended: hangUp,
    });
    const output = this.addPump('output', new TerminalCarrier(master, outer), {
      blocked: (waiting) => client.want(WRITABLE, waiting),
      mayHaveBlocked,
      ended: (ending) => (ending === 'eof' && this.exited ? this.finish('exit') : hangUp()),
    });
    const watch = (fd: number, read: () => void, writer: Pump): Watch =>
      this.poller.watch(fd, READABLE, (events) => {
        if (events & HUNG_UP) return hangUp();
        if (events & WRITABLE) writer.run();
        if (events & READABLE) read();
      });
    const pacer = new Pacer(this.poller, (paused) => inner.want(READABLE, !paused));
    const client = watch(outer, () => (pacer.reset(), input.run()), output);
    const inner = watch(master, () => pacer.woke(output.run()), input);
    this.watches.set('output', [client, inner]);
    for (const fd of [outer, master]) makeNonblocking(fd);
  }

  private release(stream: StreamName, ending: Ending): void {
    if (this.stopped) return;
    for (const watch of this.watches.get(stream) ?? []) watch.cancel();
    this.ends.release(stream, ending);
    this.events.released?.(stream, ending);
    this.finishIfOver();
  }

  private finishIfOver(): void {
    const { input, output, error } = this.ends.ended;
    if (!output) return;
    if (this.ends.kind === 'pty') return this.finish('disconnect');
    if (!error) return;
    // A client that only stops reading, as `| head` does, breaks stdout alone. One that is gone closes all three.
    if (this.exited) this.finish(error === 'broken' ? 'disconnect' : 'exit');
    else if ((output === 'broken' || error === 'broken') && (input || this.inputHungUp)) this.finish('disconnect');
  }

  private finish(outcome: Outcome): void {
    if (this.stopped) return;
    this.stop();
    this.events.finished(outcome);
  }
}
