import { clock, iso } from '../../base/clock.js';
import type { ClockContext } from '../../evidence/schema.js';
import { clockDiscipline } from '../../linux/kernel.js';
import type { SourceState } from './state.js';

/** `Date.now` counts whole milliseconds. */
const WALL_READING_US = 1000;
const MAX_READING_US = 5000;
const MIN_STEP_MS = 50;

/** The wall clock less the monotonic one. A thread that loses the CPU between the two readings reads them again. */
export function wallLeadMs(): number {
  const [beforeUs, wallMs, afterUs] = [clock.monotonicUs(), clock.wallMs(), clock.monotonicUs()];
  return afterUs - beforeUs > MAX_READING_US ? wallLeadMs() : wallMs - afterUs / 1000;
}

/**
 * Describes each source's clock. The monotonic clock's offset is from the wall clock. The wall clock's is from true
 * time, and is known only while the kernel is synchronised.
 */
export function clockContexts(states: readonly SourceState[]): ClockContext[] {
  const discipline = clockDiscipline();
  const known = discipline?.synchronized ? discipline : undefined;
  const synchronization = !discipline ? 'unknown' : known ? 'synchronized' : 'unsynchronized';
  return states.map(({ source, clock: kind }) => ({
    source,
    ...kind,
    synchronization,
    ...(kind.domain === 'monotonic'
      ? { offsetUs: Math.round(wallLeadMs() * 1000), uncertaintyUs: WALL_READING_US }
      : { offsetUs: known?.offsetUs ?? null, uncertaintyUs: known?.maxErrorUs ?? null }),
    measuredAt: iso(),
  }));
}

/** Returns a function that gives how far the wall clock has stepped since its last call, or 0. */
export function watchForSteps(): () => number {
  let leadMs = wallLeadMs();
  return () => {
    const beforeMs = leadMs;
    leadMs = wallLeadMs();
    return Math.abs(leadMs - beforeMs) < MIN_STEP_MS ? 0 : Math.round(leadMs - beforeMs);
  };
}
