import { relative, sep } from 'node:path';
import { groupBy } from '../../../../base/groups.js';
import { startOf, type Session } from '../../../../evidence/session.js';
import type { Redacted } from '../../../redact/redacted.js';
import { commandLine, formatBytes, formatTime, join, own, words } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import { castOf } from '../../export/asciicast.js';
import type { Cast, PlaybackData } from '../data/playback.js';
import type { Material } from '../material.js';

/** In characters. Each session is sure of `least`, or of an equal share if there are too many for that. */
const CAST_LIMITS = { session: 4_000_000, all: 30_000_000, least: 16_000 };
// Both are as a cast's JSON has them.
const ALTERNATE_SCREEN = /\\u001b\[\?(?:47|1047|1049)h/;
const MOVE_TO_ROW = /\\u001b\[[\d;]*[Hd]/g;
/** `clear` moves to a row once. */
const MIN_SCREEN_CONTROLS = 2;

const hasTerminal = ({ opening }: Session): boolean => opening?.kind === 'pty';

function replayCommand({ review, path }: Material, { folder }: Session): Redacted {
  const inside = relative(review.subject.evidence.path, folder).replaceAll(sep, '/');
  return words`aptl-capture replay ${path}${inside ? words`/${commandLine([review.describer.text(inside)])}` : own('')}`;
}

/** `onLine` is told of each line that is kept, with its time. */
function writeCast(material: Material, session: Session, most: number, onLine: (line: string, time: number) => void) {
  const { review, blocks } = material;
  const [display, start] = [review.display(session), startOf(session)];
  const lines: Redacted[] = [];
  let length = 0;
  let cut: Cast['cut'];
  for (const line of castOf(session, display, review.redactor)) {
    if (lines.length > 0) {
      const time = start + 1000 * parseFloat(line.slice(1));
      if (length + line.length > most) {
        const says = words`This file holds the first ${formatBytes(length)} of this recording, up to ${formatTime(time)}.`;
        cut = { time, says, command: replayCommand(material, session) };
        break;
      }
      onLine(line, time);
      length += line.length;
    }
    lines.push(line);
  }
  const warnings = display.damage.map((why) => words`The recording is damaged: ${review.describer.term(why)}.`);
  return { length, cast: { block: blocks.add(join(lines, '')), start, cut, warnings } };
}

export async function playbackOf(material: Material): Promise<PlaybackData> {
  const channels = material.channels.filter((attempts) => attempts.some(hasTerminal));
  const bySession = groupBy(material.steps.list, ({ session }) => session);
  let [left, waiting] = [CAST_LIMITS.all, channels.flat().length];
  const least = Math.min(CAST_LIMITS.least, left / waiting);
  const data: PlaybackData = { shells: [], steps: {} };
  for (const attempts of channels) {
    const all = attempts.flatMap(({ label }) => bySession.get(label) ?? []);
    const steps = all.filter(({ delimitedBy }) => delimitedBy !== 'unplaced').sort((a, b) => a.start - b.start);
    const controls = new Map<Step | undefined, number>();
    let next = 0;
    const count = (line: string, time: number): void => {
      while (next < steps.length && steps[next]!.start <= time) next++;
      const step = steps[next - 1];
      const more = ALTERNATE_SCREEN.test(line) ? MIN_SCREEN_CONTROLS : (line.match(MOVE_TO_ROW)?.length ?? 0);
      controls.set(step, (controls.get(step) ?? 0) + more);
    };
    const casts: Cast[] = [];
    for (const session of attempts) {
      const most = Math.min(CAST_LIMITS.session, left - least * --waiting);
      const { length, cast } = writeCast(material, session, most, count);
      left -= length;
      casts.push(cast);
      await material.blocks.drain();
    }
    const shell = data.shells.push(casts) - 1;
    for (const step of all)
      data.steps[material.indexOf(step)] = { shell, isScreen: controls.get(step)! >= MIN_SCREEN_CONTROLS || undefined };
  }
  return data;
}
