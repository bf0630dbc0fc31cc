// The pump alone, on a carrier that gives each call the next of a list of results.
import t from 'tap';
import { Pump } from '../../sidecar/channel/relay/pump.js';
import { EAGAIN, EINTR } from '../../sidecar/linux/libc.js';

/** Gives the pump one event, as an edge-triggered poller does, and returns all that comes of it. */
function afterOneEvent({ takes, deliveries }, event) {
  const [seen, later] = [[], []];
  const carrier = {
    pending: 0,
    take() {
      const count = takes.shift() ?? -EAGAIN;
      this.pending += Math.max(count, 0);
      return count;
    },
    deliver() {
      const count = deliveries.shift() ?? this.pending;
      this.pending -= Math.max(count, 0);
      return count;
    },
  };
  const hooks = {
    admit: () => true,
    blocked: () => {},
    delivered: (length) => seen.push(length),
    ended: (ending) => seen.push(ending),
  };
  event(new Pump(carrier, { later: (work) => later.push(work) }, hooks));
  while (later.length > 0) later.shift()();
  return seen;
}

const EVENTS = { running: (pump) => pump.run(), draining: (pump) => pump.drain(100) };

for (const [name, event] of Object.entries(EVENTS)) {
  t.test(`an interrupted call is tried again while ${name}`, async (t) => {
    const cases = {
      'a read of bytes': { takes: [-EINTR, 5, 0], deliveries: [] },
      'a read of EOF': { takes: [5, -EINTR, -EINTR, 0], deliveries: [] },
      'a write': { takes: [5, 0], deliveries: [-EINTR] },
    };
    for (const [call, results] of Object.entries(cases)) t.strictSame(afterOneEvent(results, event), [5, 'eof'], call);
  });
}

t.test('a call that would block waits for the next event', async (t) => {
  t.strictSame(afterOneEvent({ takes: [-EAGAIN, 5], deliveries: [] }, EVENTS.running), []);
  t.strictSame(afterOneEvent({ takes: [5], deliveries: [2, -EAGAIN] }, EVENTS.running), [2]);
});
