import { readAccount } from '../../../../evidence/account.js';
import type { Session } from '../../../../evidence/locate.js';
import { lastOf, startOf } from '../../../../evidence/session.js';
import type { Flag } from '../../../check/flags.js';
import { code, own, printable, words } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import type { Review } from '../../review.js';
import { commandOf, endingOf, hasFailed, hostOf } from '../../steps/describe.js';
import { shownText } from '../../steps/output.js';
import { numbersOf } from '../../steps/text.js';
import type { ShellData, StepData, StoryData } from '../data/story.js';
import { isFlag, type Material } from '../material.js';
import type { EffectTexts } from './effects.js';
import { noOutputOf, noteRestarts, notesOf } from './notes.js';
import type { Outputs } from './outputs.js';

/** A session that a crash interrupted is sealed only at the next boot. */
function recordedUpTo(session: Session): number {
  const gaps = readAccount(session.folder).gaps.filter(({ reason }) => reason === 'interrupted');
  return Math.min(lastOf(session), ...gaps.map(({ from }) => Date.parse(from)));
}

function shellOf({ describer }: Review, attempts: Session[]): ShellData {
  const restarts = attempts
    .slice(1)
    .map((next, index) => ({ from: recordedUpTo(attempts[index]!), to: startOf(next) }));
  return {
    name: printable(describer.name(attempts[0]!.label)),
    start: startOf(attempts[0]!),
    end: lastOf(attempts.at(-1)!),
    restarts: restarts.length > 0 ? restarts : undefined,
  };
}

export function storyOf(material: Material, outputs: Outputs, effects: EffectTexts): StoryData {
  const { review, steps, entries, channels } = material;
  const numbers = numbersOf(steps);
  const shells = new Map(channels.flatMap((attempts, index) => attempts.map(({ label }) => [label, index])));
  const entryOf = ({ ref, session, time }: Flag): StepData => ({
    ref: words`at-${code(ref)}`,
    isOnlyFlag: true,
    shell: shells.get(session ?? ''),
    start: time,
    end: time,
    command: own(''),
  });
  const dataOf = (step: Step): StepData => {
    const [output, host] = [outputs.get(step), hostOf(review, step)];
    return {
      ref: code(step.ref),
      number: numbers.get(step),
      shell: shells.get(step.session ?? ''),
      start: step.start,
      end: step.end,
      command: shownText(commandOf(review, step)),
      exit: step.delimitedBy === 'unplaced' ? undefined : endingOf(review, step),
      hasFailed: hasFailed(step) || undefined,
      isAltered: step.altered || undefined,
      parent: step.parent && material.indexOf(step.parent),
      host: host && printable(host),
      isOnlyInTerminal: step.isOnlyInTerminal || undefined,
      notes: notesOf(review, step),
      output,
      noOutput: output ? undefined : noOutputOf(step),
      ...effects.get(step),
    };
  };
  const list = entries.map((entry) => (isFlag(entry) ? entryOf(entry) : dataOf(entry)));
  const shellList = channels.map((attempts) => shellOf(review, attempts));
  noteRestarts(list, shellList);
  return { steps: list, shells: shellList, command: words`aptl-capture steps ${material.path} --full` };
}
