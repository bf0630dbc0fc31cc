import { UsageError } from '../../../base/errors.js';
import { isUnconfirmed } from '../../../evidence/verify/findings.js';
import { Subject } from '../../model/subject.js';
import { own } from '../../redact/words.js';
import { isTerminal, warn, writeOut, writeOutputFile, type Content } from '../output.js';
import { openRecording, warnIfIncomplete } from '../recording.js';
import { Review } from '../review.js';
import type { FormatOptions } from './format.js';
import { FORMAT_NAMES, FORMATS, type FormatName } from './formats.js';

export type ExportOptions = FormatOptions & { format: FormatName; output?: string; key?: string };

function checkOptions({ format, output, ...given }: Omit<ExportOptions, 'key'>): void {
  for (const option of Object.keys(given) as (keyof FormatOptions)[]) {
    const takers = FORMAT_NAMES.filter((name) => FORMATS[name].takes?.includes(option));
    if (!takers.includes(format))
      throw new UsageError(
        'BAD_USAGE',
        `--${option.replace(/[A-Z]/, '-$&').toLowerCase()} goes with --format ${takers.join(' or ')}`,
      );
  }
  const { unprintable } = FORMATS[format];
  if (unprintable && !output && isTerminal()) throw new UsageError('BAD_USAGE', unprintable);
}

const deliver = ({ subject }: Review, content: Content, output: string | undefined): Promise<void> =>
  output ? writeOutputFile(output, subject.evidence, content) : writeOut(content);

export async function exportEvidence(path: string, { key, ...options }: ExportOptions): Promise<void> {
  checkOptions(options);
  const format = FORMATS[options.format];
  if ('ofRun' in format) {
    const review = new Review(await Subject.open(path, { keyFile: key }));
    await deliver(review, format.ofRun(review, options), options.output);
    return review.warnIfAltered();
  }
  const { subject, session } = await openRecording(path, !options.window, key);
  const review = new Review(subject);
  await deliver(review, format.ofSession(review, session, options), options.output);
  warnIfIncomplete(review, session);
  if (isUnconfirmed(subject.examination.verification.findings))
    warn(own('this session is not confirmed, as its key or format is not a known one: verify says which'));
}
