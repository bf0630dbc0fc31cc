import { VERSION } from '../../../base/version.js';
import { locate, type Evidence } from '../../../evidence/locate.js';
import { isRedactionOff, Redactor } from '../../redact/redactor.js';
import { own } from '../../redact/words.js';
import { holdsRuns, type Checking } from '../check/runs.js';
import { writeOutputFile } from '../output.js';
import { Blocks } from './blocks.js';
import type { ReportData } from './data/report.js';
import { documentOf, readAsset } from './document.js';
import { manyRuns, MAX_FILE_BYTES, oneRun, type Runs } from './runs.js';

/**
 * Verifies and checks the evidence, and writes one HTML file that needs nothing else. Evidence that is given without its
 * path is taken to be beside the file, as in a bundle.
 */
export async function writeReport(
  given: string | Evidence,
  output: string,
  checking: Checking,
  maxBytes = MAX_FILE_BYTES,
): Promise<Omit<Runs, 'data'>> {
  const [evidence, path] = typeof given === 'string' ? [locate(given), given] : [given, '.'];
  const blocks = new Blocks();
  const runsOf = holdsRuns(evidence) ? manyRuns : oneRun;
  const { data, ...result } = await runsOf({
    evidence,
    given: path,
    checking: { ...checking, keepsEffects: true },
    blocks,
    maxBytes,
  });
  const report: ReportData = {
    ...data,
    version: new Redactor().ownText(VERSION),
    isRedacted: !isRedactionOff(),
    libraries: { names: readAsset(own('libraries.txt')), licences: blocks.add(readAsset(own('licences.txt'))) },
  };
  const first = blocks.addJson(report, true);
  await blocks.drain(0);
  await writeOutputFile(output, evidence, { text: documentOf(report.title, first, blocks) });
  return result;
}
