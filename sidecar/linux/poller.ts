import { O_CLOEXEC } from './descriptors.js';
import { libc, must, onReadable } from './libc.js';

export const READABLE = 0x1;
export const WRITABLE = 0x4;
export const FAILED = 0x8;
export const HUNG_UP = 0x10;
const EDGE_TRIGGERED = 2 ** 31;
const [ADD, REMOVE, MODIFY] = [1, 2, 3];
const CLOCK_MONOTONIC = 1;
const SHORTLY_NS = 250_000;
const MAX_EVENTS = 64;
// struct epoll_event is packed on x86-64 alone.
const [EVENT_SIZE, DATA_OFFSET] = process.arch === 'x64' ? [12, 4] : [16, 8];

const epollCreate = libc('epoll_create1', 'int', 'int');
const epollControl = libc('epoll_ctl', 'int', 'int', 'int', 'int', 'void *');
const epollWait = libc('epoll_wait', 'int', 'int', 'void *', 'int', 'int');

const timerCreate = libc('timerfd_create', 'int', 'int', 'int');
const timerSet = libc('timerfd_settime', 'int', 'int', 'int', 'void *', 'void *');

export interface Watch {
  want(event: number, wanted: boolean): void;
  /** Call this before closing the descriptor: epoll keeps it for as long as any process holds a copy. */
  cancel(): void;
}

/**
 * Edge-triggered epoll under Node's event loop. libuv's own streams report EOF on a PTY that still holds data, and
 * spin when a write to one blocks.
 */
export class Poller {
  private readonly fd = must(epollCreate(O_CLOEXEC), 'epoll_create1');
  private readonly handlers = new Map<number, (events: number) => void>();
  private readonly ready = Buffer.alloc(EVENT_SIZE * MAX_EVENTS);
  private readonly change = Buffer.alloc(EVENT_SIZE);
  private lastToken = 0;
  private timer?: { fd: number; delay: Buffer; due: (() => void)[] };

  /** `guard` runs around all work on the descriptors. */
  constructor(readonly guard: (work: () => void) => void = (work) => work()) {
    const dispatch = (): void => this.dispatch();
    onReadable(this.fd, () => guard(dispatch));
  }

  watch(fd: number, events: number, handler: (events: number) => void): Watch {
    // A token, not the descriptor: one handler may close a number that the next event in the batch still names.
    const token = (this.lastToken = (this.lastToken + 1) >>> 0);
    const control = (operation: number): number => {
      this.change.writeUInt32LE(events + EDGE_TRIGGERED, 0);
      this.change.writeUInt32LE(token, DATA_OFFSET);
      return epollControl(this.fd, operation, fd, this.change);
    };
    must(control(ADD), 'epoll_ctl');
    this.handlers.set(token, handler);
    return {
      want: (event, wanted) => {
        // After `cancel`, the descriptor's number may be another session's.
        if (wanted === ((events & event) !== 0) || !this.handlers.has(token)) return;
        events ^= event;
        control(MODIFY);
      },
      cancel: () => void (this.handlers.delete(token) && control(REMOVE)),
    };
  }

  /** Goes on with unfinished work once the other descriptors have had their turn. */
  later(work: () => void): void {
    setImmediate(() => this.guard(work));
  }

  /** Calls back within a quarter of a millisecond, which is less than Node's timers can wait. */
  shortly(work: () => void): void {
    if (!this.timer) {
      const fd = must(timerCreate(CLOCK_MONOTONIC, O_CLOEXEC), 'timerfd_create');
      const timer = (this.timer = { fd, delay: Buffer.alloc(32), due: [] as (() => void)[] });
      timer.delay.writeInt32LE(SHORTLY_NS, 24);
      this.watch(fd, READABLE, () => timer.due.splice(0).forEach((next) => next()));
    }
    if (this.timer.due.push(work) === 1) timerSet(this.timer.fd, 0, this.timer.delay, null);
  }

  private dispatch(): void {
    const count = epollWait(this.fd, this.ready, MAX_EVENTS, 0);
    for (let at = 0; at < count * EVENT_SIZE; at += EVENT_SIZE) {
      this.handlers.get(this.ready.readUInt32LE(at + DATA_OFFSET))?.(this.ready.readUInt32LE(at));
    }
  }
}
