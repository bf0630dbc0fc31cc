import { UsageError } from '../../../base/errors.js';
import { isTerminal, writeOut, writeOutputFile } from '../output.js';
import { openRecording, warnIfIncomplete } from '../recording.js';
import { Review } from '../review.js';
import type { FormatOptions } from './format.js';
import { FORMAT_NAMES, FORMATS, type FormatName } from './formats.js';

export type ExportOptions = FormatOptions & { format: FormatName; output?: string };

function checkOptions({ format, output, ...given }: ExportOptions): void {
  for (const option of Object.keys(given) as (keyof FormatOptions)[]) {
    const takers = FORMAT_NAMES.filter((name) => FORMATS[name].takes?.includes(option));
    if (!takers.includes(format))
      throw new UsageError('BAD_USAGE', `--${option} goes with --format ${takers.join(' or ')}`);
  }
  const { unprintable } = FORMATS[format];
  if (unprintable && !output && isTerminal()) throw new UsageError('BAD_USAGE', unprintable);
}

export async function exportSession(path: string, options: ExportOptions): Promise<void> {
  checkOptions(options);
  const { subject, session } = await openRecording(path, !options.window);
  const review = new Review(subject);
  const content = FORMATS[options.format].write(review, session, options);
  await (options.output ? writeOutputFile(options.output, subject.evidence, content) : writeOut(content));
  warnIfIncomplete(review, session);
}
