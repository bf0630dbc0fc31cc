import { libc, must } from './libc.js';

const SIGNAL = 40;
const SIGEV_THREAD_ID = 4;
const CLOCK_MONOTONIC = 1;
/** The longest that one call on a peer's descriptor can hold up the other sessions. */
const INTERRUPT_AFTER_NS = 10_000_000;

const dlsym = libc('dlsym', 'long', 'void *', 'str');
const gettid = libc('gettid', 'int');
const sigaction = libc('sigaction', 'int', 'int', 'void *', 'void *');
const timerCreate = libc('timer_create', 'int', 'int', 'void *', 'void *');
const timerSet = libc('timer_settime', 'int', 'long', 'int', 'void *', 'void *');

/**
 * A peer shares O_NONBLOCK with the descriptors that it passed, and can clear it. Work run through the returned
 * function has its blocking calls cut short by a signal to this thread. Work that merely takes long gets the signal
 * too, and splice() or a write to a terminal can then give EINTR although it would not have blocked.
 */
export function createInterrupter(afterNs = INTERRUPT_AFTER_NS): (work: () => void) => void {
  // The handler must be native code that does nothing, and must not have SA_RESTART: getpid() will do.
  const action = Buffer.alloc(152);
  action.writeBigUInt64LE(BigInt(dlsym(null, 'getpid')));
  must(sigaction(SIGNAL, action, null), 'sigaction');

  const event = Buffer.alloc(64);
  event.writeInt32LE(SIGNAL, 8);
  event.writeInt32LE(SIGEV_THREAD_ID, 12);
  event.writeInt32LE(gettid(), 16);
  const created = Buffer.alloc(8);
  must(timerCreate(CLOCK_MONOTONIC, event, created), 'timer_create');
  const timer = created.readBigInt64LE();

  const [disarmed, armed] = [Buffer.alloc(32), Buffer.alloc(32)];
  for (const nanosecondsAt of [8, 24]) armed.writeInt32LE(afterNs, nanosecondsAt);
  return (work) => {
    timerSet(timer, 0, armed, null);
    try {
      work();
    } finally {
      timerSet(timer, 0, disarmed, null);
    }
  };
}
