// The filters, which are in the address, and the steps that pass them.
import { computed } from '@preact/signals';
import type { RunData } from '../../data/run.js';
import type { StepData } from '../../data/story.js';
import { flagsBySteps } from '../flags.js';
import { onceFor } from '../once.js';
import { change, place, type Place } from '../place.js';
import { isInStretch } from '../stretch.js';

export const VIEWS = { steps: 'Steps', files: 'Files', network: 'Network' };

export const view = computed(() => (Object.hasOwn(VIEWS, place.value.view ?? '') ? place.value.view! : 'steps'));

const isOn = (value?: string): boolean => value !== undefined && !/^(0|false|no|off)$/i.test(value);

// Each is a signal of its own, so that the steps are not sifted again when another part of the address changes.
export const filters = {
  flagged: computed(() => isOn(place.value.flagged)),
  failed: computed(() => isOn(place.value.failed)),
  session: computed(() => place.value.session || undefined),
  kind: computed(() => place.value.kind?.toLowerCase() || undefined),
};

/** How many filters are on. The stretch is one. */
export const filterCount = computed(
  () =>
    [...Object.values(filters).map(({ value }) => value), place.value.from ?? place.value.to].filter(Boolean).length,
);

/** What the address pointed at may not pass the new filters, so it goes. */
export const narrow = (part: Place, replaces = false): void =>
  change({ step: undefined, flag: undefined, file: undefined, peer: undefined, match: undefined, ...part }, replaces);

export const NO_FILTERS: Place = Object.fromEntries(
  [...Object.keys(filters), 'from', 'to'].map((key) => [key, undefined]),
);

export const sessionOf = (run: RunData, { shell }: StepData): string | undefined => run.story.shells[shell ?? -1]?.name;

function passing(run: RunData): number[] {
  const flagged = filters.flagged.value ? flagsBySteps(run) : undefined;
  const [failed, session, kind] = [filters.failed.value, filters.session.value, filters.kind.value];
  const passes = (step: StepData, index: number): boolean =>
    (flagged?.has(index) ?? true) &&
    (!failed || step.hasFailed === true) &&
    (session === undefined || sessionOf(run, step) === session) &&
    (kind === undefined || (step.kinds ?? []).some((each) => each === kind)) &&
    isInStretch(step.start, step.end);
  return [...run.story.steps.keys()].filter((index) => passes(run.story.steps[index]!, index));
}

/** The indexes of the steps that pass the filters and the stretch, in order. A search hides none. */
export const shownSteps = onceFor((run: RunData) => computed(() => passing(run)));
