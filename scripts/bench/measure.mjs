export const quantile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.floor((samples.length - 1) * share)];
export const median = (samples) => quantile(samples, 0.5);
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 3 });
export const times = (ratio) => `${ratio.toFixed(2)}x`;

export const spread = (samples, unit) =>
  `${figure(median(samples))} ${unit} (${figure(Math.min(...samples))}-${figure(Math.max(...samples))})`;

export const spreads = (named, unit) =>
  Object.entries(named)
    .map(([name, samples]) => `${name} ${spread(samples, unit)}`)
    .join('; ');

export async function milliseconds(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Takes one sample of each name in turn, so that a slow spell of the machine falls on all alike. */
export async function interleaved(names, rounds, sample) {
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const name of names) {
      const value = await sample(name, round);
      if (value !== undefined) samples[name].push(value);
    }
  }
  return samples;
}

/** Gives `work` an owner, as the test fixtures want one, and runs what it was given to tear down. */
export async function withTeardown(work) {
  const steps = [];
  try {
    return await work({ teardown: (step) => steps.unshift(step) });
  } finally {
    for (const step of steps) await step();
  }
}
