import { O_CLOEXEC } from './descriptors.js';
import { libc, must, onReadable } from './libc.js';

export const READABLE = 0x1;
export const WRITABLE = 0x4;
export const FAILED = 0x8;
export const HUNG_UP = 0x10;
const EDGE_TRIGGERED = 2 ** 31;
const [ADD, REMOVE, MODIFY] = [1, 2, 3];
const MAX_EVENTS = 64;
// struct epoll_event is packed on x86-64 alone.
const [EVENT_SIZE, DATA_OFFSET] = process.arch === 'x64' ? [12, 4] : [16, 8];

const epollCreate = libc('epoll_create1', 'int', 'int');
const epollControl = libc('epoll_ctl', 'int', 'int', 'int', 'int', 'void *');
const epollWait = libc('epoll_wait', 'int', 'int', 'void *', 'int', 'int');

export interface Watch {
  want(events: number): void;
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
      want(wanted) {
        if (wanted === events) return;
        events = wanted;
        control(MODIFY);
      },
      cancel: () => void (this.handlers.delete(token) && control(REMOVE)),
    };
  }

  /** Goes on with unfinished work once the other descriptors have had their turn. */
  later(work: () => void): void {
    setImmediate(() => this.guard(work));
  }

  private dispatch(): void {
    const count = epollWait(this.fd, this.ready, MAX_EVENTS, 0);
    for (let at = 0; at < count * EVENT_SIZE; at += EVENT_SIZE) {
      this.handlers.get(this.ready.readUInt32LE(at + DATA_OFFSET))?.(this.ready.readUInt32LE(at));
    }
  }
}
