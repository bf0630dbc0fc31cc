// The steps' effects as lines of text, within the report's limits.
import type { KindName } from '../../../kinds/list.js';
import type { Redacted } from '../../../redact/redacted.js';
import { own, plural, printable, words } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import type { Effect } from '../../../steps/steps.js';
import { effectLine, summarizeEffects } from '../../steps/describe.js';
import type { StepData } from '../data/story.js';
import type { EffectReader, Material } from '../material.js';
import { allowanceOf, capOf, type STORY_LIMITS } from './limits.js';
import { Packer } from './packer.js';

const SUMMARY_LINES = 8;

export type EffectTexts = Map<Step, Pick<StepData, 'effects' | 'summary' | 'kinds'>>;

const effectRow = (kind: Redacted, text: Redacted): Redacted => words`${kind}\t${printable(text)}\n`;

export class StepEffects {
  private readonly texts: EffectTexts = new Map();
  private readonly rows: Packer;
  private readonly summaries: Packer;
  private readonly most: number;

  constructor(
    private readonly material: Material,
    limits: typeof STORY_LIMITS,
  ) {
    const { blocks, steps } = material;
    [this.rows, this.summaries] = [new Packer(blocks), new Packer(blocks)];
    const counts = steps.list.map(({ effects }) => effects.length);
    const { runEffects: total, leastKeptEffects: least, stepEffects: most } = limits;
    this.most = allowanceOf(counts, { total, least, most });
  }

  readerOf(step: Step): EffectReader {
    const { material, rows, summaries } = this;
    const { review, steps, describe } = material;
    const isUnplaced = step.delimitedBy === 'unplaced';
    const [headLength, omitted] = [Math.ceil(this.most / 2), step.effects.length - this.most];
    let index = 0;
    // An altered step says so once.
    const plain = (effect: Effect): Effect => (step.altered ? { ...effect, altered: undefined } : effect);
    function* some(wanted?: readonly KindName[]): Generator<Effect> {
      for (const effect of steps.effectsOf(step, wanted)) yield plain(effect);
    }
    return {
      see(effect) {
        if (index < headLength || index >= headLength + omitted)
          rows.append(effectRow(own(effect.kind), effectLine(review, plain(effect), isUnplaced, describe(effect))));
        else if (index === headLength)
          rows.append(effectRow(own(''), words`[… ${plural(omitted, 'effect')} left out …]`));
        index++;
      },
      end: () => {
        const effects = rows.end()!;
        if (omitted > 0) {
          const says = words`Its ${plural(step.effects.length, 'effect')} are over the report's limit, so only the first and the last are listed.`;
          effects.cap = capOf(material, step, says);
        }
        const { lines, more } = summarizeEffects(review, step, some, SUMMARY_LINES);
        for (const { kind, text } of lines) summaries.append(effectRow(kind, text));
        const summary = summaries.end();
        const kinds = [...new Set(step.effects.kinds)].sort().map(own);
        this.texts.set(step, { effects, summary: summary && { ...summary, more }, kinds });
      },
    };
  }

  finish(): EffectTexts {
    this.rows.flush();
    this.summaries.flush();
    return this.texts;
  }
}
