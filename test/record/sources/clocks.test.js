import t from 'tap';
import { clock } from '../../../sidecar/base/clock.js';
import { watchForSteps } from '../../../sidecar/record/sources/clocks.js';

t.test('a step of the wall clock is reported once, and passing time is not', async (t) => {
  let [wallMs, monotonicUs] = [1e12, 5e6];
  t.intercept(clock, 'wallMs', { value: () => wallMs });
  t.intercept(clock, 'monotonicUs', { value: () => monotonicUs });
  const step = watchForSteps();
  const after = (wall, monotonic) => ((wallMs += wall), (monotonicUs += monotonic * 1000), step());
  t.strictSame([after(9000, 9000), after(-3_599_900, 100), after(100, 100)], [0, -3_600_000, 0]);
});
