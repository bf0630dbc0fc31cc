import fc from 'fast-check';
import t from 'tap';
import { Serials } from '../../../../sidecar/record/sources/kernel/serials.js';
import { holds } from '../../../fixtures/property.js';

const at = (us) => ({ us, ms: us });
const see = (serials, serial, us = 0, type = 'SYSCALL') => serials.see(type, `1.000:${serial % 2 ** 32}`, at(us));

const start = fc.oneof(fc.integer({ min: 1, max: 2 ** 32 - 1 }), fc.integer({ min: 2 ** 32 - 60, max: 2 ** 32 - 1 }));
const fate = fc.record({
  copies: fc.constantFrom(0, 1, 1, 1, 2),
  delay: fc.nat(30),
  daemon: fc.option(fc.nat(9999)),
  restart: fc.boolean(),
});

t.test('exactly the serials that never come are counted, in any order, across the wrap and restarts', async (t) => {
  holds(t, start, fc.array(fate, { maxLength: 100, size: 'max' }), (first, fates) => {
    const events = fates.map((event, index) => ({ ...event, serial: first + 1 + index }));
    let serials = new Serials(at(0));
    see(serials, first);
    for (const { serial, copies, daemon, restart } of events.toSorted(
      (a, b) => a.serial + a.delay - b.serial - b.delay,
    )) {
      for (let copy = 0; copy < copies; copy++) see(serials, serial);
      if (daemon !== null) see(serials, daemon, 0, 'DAEMON_START');
      if (restart) serials = new Serials(at(0), JSON.parse(JSON.stringify(serials.saved)));
    }
    see(serials, first + events.length + 1);
    const lost = events.filter(({ copies, serial }) => copies === 0 && serial !== 2 ** 32).length;
    const isOpen = serials.oldestUs < Infinity;
    return isOpen === lost > 0 && serials.expire(Infinity).count === lost && serials.oldestUs === Infinity;
  });
});

t.test('only the missing serials that are old enough are given up', async (t) => {
  const serials = new Serials(at(0));
  for (const serial of [1, 5, 9]) see(serials, serial, serial);
  see(serials, 3, 10);
  t.strictSame([serials.expire(4).count, serials.expire(5), serials.oldestUs], [0, { count: 2, toMs: 5 }, 9]);
});

t.test('a flood of missing serials keeps its count in bounded memory', async (t) => {
  const serials = new Serials(at(0));
  for (let serial = 1; serial <= 40_001; serial += 2) see(serials, serial);
  t.strictSame([serials.saved.holes.length, serials.expire(0).count], [4096, 20_000]);
});
