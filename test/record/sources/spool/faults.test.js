import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { rotate } from '../../../fixtures/rotate.js';
import { fakeKernel } from '../../../fixtures/spool.js';

t.jobs = 24;
const HARMLESS = ['none', 'swap', 'interleave', 'rotate', 'wait', 'flush'];
const LOSSY = ['drop', 'cut', 'counted', 'unaccounted'];
const scriptOf = (faults) =>
  fc.array(fc.record({ fault: fc.constantFrom(...faults), by: fc.nat(2), at: fc.nat(6) }), {
    minLength: 8,
    maxLength: 20,
  });
const scripts = [HARMLESS, [...HARMLESS, ...LOSSY]].flatMap((faults) =>
  fc.sample(scriptOf(faults), { seed: 1, numRuns: 12 }),
);

/** What reaches the spool of one process's two events, its exec and its exit. */
const DELIVER = {
  swap: ([exec, exit]) => [exit, exec],
  interleave: ([exec, exit]) => [exec.slice(0, 2), exit[0], exec.slice(2), exit[1]],
  drop: () => [],
  counted: () => [],
  cut: (events, at) => events.flat().toSpliced(at, 1),
};

for (const [index, script] of scripts.entries()) {
  t.test(`script ${index}: each process is in its session or in a gap, and only a lost record makes one`, async (t) => {
    const { host, lab } = await fakeKernel(t);
    const sessions = [lab.open(), lab.open(), lab.open()];
    const planted = [];
    for (const [number, { fault, by, at }] of script.entries()) {
      const [{ queue, resume }, { serial }] = [host.pause(), host];
      planted.push({ name: `p${number}`, session: sessions[by], atMs: Date.now() });
      host.isAccounting = fault !== 'unaccounted';
      sessions[by].run(`p${number}`);
      host.isAccounting = true;
      resume(DELIVER[fault]?.(queue, at) ?? queue);
      if (fault === 'counted') [host.serial, host.status.audit.lost] = [serial, host.status.audit.lost + 9];
      if (fault === 'counted') host.beat();
      if (fault === 'rotate') rotate(host.log, { files: 32 });
      if (fault === 'wait') await sleep(at * 20);
      if (fault === 'flush') void lab.source.flush();
    }
    const gaps = (await Promise.all(sessions.map((session) => session.close()))).flat();
    const isInGap = ({ session, atMs }, kind) =>
      session.gaps.some(
        ({ source, from, to }) => source === kind && Date.parse(from) <= atMs + 50 && (!to || Date.parse(to) >= atMs),
      );
    const silent = planted.flatMap((plant) => [
      ...(plant.session.execs().includes(plant.name) || isInGap(plant, 'audit') ? [] : [`exec ${plant.name}`]),
      ...(plant.session.exits().includes(plant.name) || isInGap(plant, 'pacct') ? [] : [`exit ${plant.name}`]),
    ]);
    t.strictSame([silent, gaps.length > 0], [[], script.some(({ fault }) => LOSSY.includes(fault))]);
  });
}
