import { pipeline } from 'node:stream/promises';
import { CaptureError, UsageError } from '../../../base/errors.js';
import { Cursor } from '../../../evidence/readers/cursor.js';
import { type Session } from '../../../evidence/locate.js';
import { pcapFiles } from '../../../evidence/session.js';
import { readPcap } from '../../../evidence/readers/pcap.js';
import {
  DEFAULT_FILE_HEADER,
  FILE_HEADER_BYTES,
  RECORD_HEADER_BYTES,
  recordHeader,
} from '../../../formats/packets/pcap.js';
import { batched, warn, writeOutputFile } from '../output.js';
import type { Redactor } from '../../redact/redactor.js';
import { redactorFor } from '../../redact/learn.js';
import { asciicast } from './asciicast.js';
import { Display } from '../../redact/terminal/display.js';
import { openRecording, parseMoment, warnIfIncomplete } from '../recording.js';
import { Window } from '../../analysis/window.js';

export const FORMATS = ['asciicast', 'text', 'pcap'] as const;

export interface ExportOptions {
  format: (typeof FORMATS)[number];
  output?: string;
  until?: string;
  window?: boolean;
}

const BATCH = 256 * 1024;

function* asText(session: Session, redactor: Redactor, untilUs: number): Generator<string> {
  for (const { atUs, text } of new Display(session, redactor).lines()) {
    if (atUs > untilUs) return;
    yield `${text}\n`;
  }
}

/** The segments as one file, under the first one's header, and without any record that is not whole. */
function* asPcap({ folder, label }: Session): Generator<Buffer> {
  const files = pcapFiles(folder);
  const header = files[0] && new Cursor(files[0]).take(FILE_HEADER_BYTES);
  if (!header) throw new CaptureError('NO_PACKETS', `${label} has no pcap: verify says why`);
  yield header;
  for (const file of files) {
    const cursor = new Cursor(file);
    if (cursor.take(FILE_HEADER_BYTES)?.equals(header) === false) {
      throw new CaptureError(
        'MIXED_PCAP',
        `${file} has another header than the first segment: join them with mergecap`,
      );
    }
    let whole = 0;
    for (const { bytes } of readPcap(file, (_file, problem) => warn(`${file}: ${problem}`))) {
      whole += RECORD_HEADER_BYTES + bytes.length;
      if (whole < BATCH) continue;
      yield cursor.take(whole)!;
      whole = 0;
    }
    yield cursor.take(whole)!;
  }
}

function* asWindow(window: Window): Generator<Buffer> {
  const header = Buffer.from(DEFAULT_FILE_HEADER);
  let pieces: Buffer[] = [header];
  let [size, firstType] = [0, -1];
  for (const { timeUs, length, linkType, bytes } of window.packets((file, problem) => warn(`${file}: ${problem}`))) {
    if (firstType < 0) header.writeUInt32LE((firstType = linkType), FILE_HEADER_BYTES - 4);
    if (linkType !== firstType) {
      throw new CaptureError(
        'MIXED_PCAP',
        'the captures of that time have different link types: join them with mergecap',
      );
    }
    pieces.push(recordHeader(timeUs, bytes.length, length), bytes);
    if ((size += bytes.length) < BATCH) continue;
    yield Buffer.concat(pieces);
    [pieces, size] = [[], 0];
  }
  yield Buffer.concat(pieces);
  for (const shortfall of window.shortfalls) warn(`the window may lack packets: ${shortfall}`);
}

export async function exportSession(path: string, { format, output, until, window }: ExportOptions): Promise<void> {
  if (window && format !== 'pcap') throw new UsageError('BAD_USAGE', '--window goes with --format pcap');
  if (until !== undefined && format !== 'text') throw new UsageError('BAD_USAGE', '--until goes with --format text');
  if (format === 'pcap' && !output && process.stdout.isTTY) {
    throw new UsageError(
      'BAD_USAGE',
      'packets are not written to a terminal: give -o FILE, or pipe them to `tcpdump -r -`',
    );
  }
  const { evidence, session } = openRecording(path);
  const untilUs = until === undefined ? Infinity : parseMoment('--until', until, session);
  let pieces: Iterable<string | Buffer>;
  // A pcap of format 1 is its session's window already.
  if (window && session.opening?.format !== 1) pieces = asWindow(new Window(evidence, session));
  else if (format === 'pcap') pieces = asPcap(session);
  else {
    const redactor = redactorFor(evidence);
    pieces = batched(format === 'text' ? asText(session, redactor, untilUs) : asciicast(session, redactor));
  }
  await (output ? writeOutputFile(output, evidence, pieces) : pipeline(pieces, process.stdout, { end: false }));
  warnIfIncomplete(session, evidence);
}
