// The steps' outputs, within the report's limits.
import { formatBytes, words } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import { lengthOf } from '../../../steps/text-store.js';
import { cutOutput, shownText, wholeOutput } from '../../steps/output.js';
import type { StoredText } from '../data/story.js';
import type { Material } from '../material.js';
import { allowanceOf, capOf, type STORY_LIMITS } from './limits.js';
import { Packer } from './packer.js';

export type Outputs = Map<Step, StoredText | undefined>;

export async function outputsOf(material: Material, limits: typeof STORY_LIMITS): Promise<Outputs> {
  const { review, steps, blocks } = material;
  const total = limits.fileOutputBytes - (await blocks.size());
  const sizes = steps.list.map(({ output }) => lengthOf(output));
  const mostBytes = allowanceOf(sizes, { total, least: limits.leastKeptCharacters, most: limits.stepOutputBytes });
  const packer = new Packer(blocks);
  const outputs: Outputs = new Map();
  for (const step of steps.list) {
    const bytes = lengthOf(step.output);
    const cut = bytes > mostBytes && cutOutput(review, steps, step, Math.min(mostBytes, limits.mostKeptCharacters));
    for (const piece of cut ? [cut.text] : wholeOutput(review, steps, step)) {
      packer.append(shownText(piece));
      await blocks.drain();
    }
    const stored = packer.end();
    if (stored && cut && cut.omittedBytes > 0) {
      const says = words`This output of ${formatBytes(bytes)} is over the report's limit, so ${formatBytes(cut.omittedBytes)} of its middle is left out.`;
      stored.cap = capOf(material, step, says);
    }
    outputs.set(step, stored);
  }
  packer.flush();
  return outputs;
}
