// Made-up text and sizes that are the same in each run, unless BENCH_SEED changes.
let state = Number(process.env.BENCH_SEED ?? 1);
/** Park and Miller's generator, so that each run has the same text. */
export const random = () => (state = (state * 48_271) % 0x7fffffff) / 0x7fffffff;
export const below = (limit) => Math.floor(random() * limit);
export const pick = (list) => list[below(list.length)];
export const some = (count, make, between = '') => Array.from({ length: count }, make).join(between);

const SYLLABLES = [...'bcdfghklmnprstvw'].flatMap((first) =>
  ['a', 'e', 'i', 'o', 'u', 'er', 'in', 'al'].map((rest) => first + rest),
);
const WORDS = Array.from({ length: 30_000 }, () => some(1 + below(4), () => pick(SYLLABLES)));
/** A few words are most of the text, as in a language. */
export const word = () => WORDS[Math.floor(WORDS.length ** random()) - 1];
export const bytes = (count) => Buffer.from(Array.from({ length: count }, () => below(256)));
export const host = () => `10.0.${1 + below(4)}.${1 + below(60)}`;
export const path = () => `/${some(2 + below(3), word, '/')}.${pick(['php', 'conf', 'txt', 'js', 'log', 'py'])}`;
export const clock = () => some(3, () => String(below(60)).padStart(2, '0'), ':');

/** `count` shares that add up to 1. Most are small, and a few are a thousand times those. */
export function skewedShares(count, skew = 3.5) {
  const weights = Array.from({ length: count }, () => Math.exp(skew * (random() + random() + random())));
  const sum = weights.reduce((all, each) => all + each, 0);
  return weights.map((weight) => weight / sum);
}
