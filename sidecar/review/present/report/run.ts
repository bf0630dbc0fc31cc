import { groupBy } from '../../../base/groups.js';
import { channelKeyOf } from '../../../evidence/session.js';
import type { Flag } from '../../check/flags.js';
import type { Description } from '../../kinds/describer.js';
import type { Redacted } from '../../redact/redacted.js';
import { words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Effect } from '../../steps/steps.js';
import type { Checked } from '../check/check.js';
import { intervalOf, titleOf } from '../export/overview.js';
import type { Review } from '../review.js';
import { describe } from '../rows.js';
import type { Blocks } from './blocks.js';
import type { RunData } from './data/run.js';
import { FILE_LIMITS, Files } from './files/files.js';
import { worstFirst } from './flags.js';
import { Network } from './network/network.js';
import { isFlag, type Material } from './material.js';
import { playbackOf } from './playback/playback.js';
import { StepEffects } from './story/effects.js';
import { STORY_LIMITS } from './story/limits.js';
import { outputsOf } from './story/outputs.js';
import { storyOf } from './story/story.js';
import { topOf } from './top/top.js';

const MAX_FLAGS = 20_000;
export const LIMITS = { story: STORY_LIMITS, files: FILE_LIMITS };

const timeOf = (entry: Step | Flag): number => (isFlag(entry) ? entry.time : entry.start);

function describingOnce({ describer }: Review): Material['describe'] {
  let last: Effect | undefined;
  let description: Description;
  return (effect) => (effect === last ? description : (description = describe((last = effect), describer)));
}

function materialOf(checked: Checked, blocks: Blocks, path: Redacted): Material {
  const listedFlags = worstFirst(checked.flags).slice(0, MAX_FLAGS);
  const entries = [...checked.steps.list, ...listedFlags.filter(({ step }) => !step)];
  const indexes = new Map(entries.sort((a, b) => timeOf(a) - timeOf(b)).map(({ ref }, index) => [ref, index]));
  const channels = [...groupBy(checked.review.subject.sessions, channelKeyOf).values()];
  return {
    ...checked,
    describe: describingOnce(checked.review),
    blocks,
    path,
    channels,
    listedFlags,
    entries,
    indexOf: ({ ref }) => indexes.get(ref)!,
  };
}

/** The steps were checked with `keepsEffects`. */
export async function runDataOf(checked: Checked, blocks: Blocks, path: Redacted, limits = LIMITS): Promise<RunData> {
  const { review, steps } = checked;
  const material = materialOf(checked, blocks, path);
  const outputs = await outputsOf(material, limits.story);
  const effects = new StepEffects(material, limits.story);
  const [files, network] = [new Files(material, limits.files), new Network(material)];
  for (const step of steps.list.filter((each) => each.effects.length > 0)) {
    const readers = [effects, files, network].map((part) => part.readerOf(step));
    for (const effect of steps.effectsOf(step)) for (const reader of readers) reader.see(effect);
    for (const reader of readers) reader.end?.();
    await blocks.drain();
  }
  const { what, name } = titleOf(review);
  return {
    title: words`${what} ${name}`,
    ...intervalOf(review, steps),
    top: topOf(material),
    story: storyOf(material, outputs, effects.finish()),
    files: files.finish(),
    network: network.finish(),
    playback: await playbackOf(material),
  };
}
