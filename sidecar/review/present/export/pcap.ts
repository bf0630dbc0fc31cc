import { CaptureError } from '../../../base/errors.js';
import type { Session } from '../../../evidence/locate.js';
import type { OnUnreadable } from '../../../evidence/readers/chunks.js';
import { Cursor } from '../../../evidence/readers/cursor.js';
import { readPcap } from '../../../evidence/readers/pcap.js';
import { OutputBuffer } from '../../../formats/packets/output-buffer.js';
import {
  DEFAULT_FILE_HEADER,
  FILE_HEADER_BYTES,
  linkTypeOf,
  RECORD_HEADER_BYTES,
} from '../../../formats/packets/pcap.js';
import { Window, type Shortfall } from '../../analysis/window.js';
import type { Redacted } from '../../redact/redacted.js';
import { listSome, own, plural, words } from '../../redact/words.js';
import { warn } from '../output.js';
import type { Review } from '../review.js';
import type { SessionFormat } from './format.js';

const BATCH_BYTES = 256 * 1024;

const SHORTFALLS: Record<Shortfall['why'], Redacted> = {
  absent: own('open in that time, and not here: harvest every run'),
  'copied-open': own('copied while open: harvest every run again'),
  'has-gap': own('with packets lost in that time: verify says which'),
  altered: own('altered: verify says how'),
  'no-lab-capture': own("the lab's own capture, _pcap/, is not here: harvest the run"),
  'short-lab-capture': own("this copy of the lab's own capture, _pcap/, is not whole: harvest the run again"),
  'lab-gap': own("the lab's journal has a gap in its packets in that time: verify says which"),
};

const warnerFor =
  (review: Review): OnUnreadable =>
  (file, why) =>
    warn(words`${review.describer.text(file)}: ${review.describer.term(why)}`);

/** The segments as one file, under the first one's header, and without any record that is not whole. */
function* ownPackets(review: Review, session: Session): Generator<Buffer> {
  const { subject } = review;
  const files = subject.pcapsOf(session);
  const header = files[0] && new Cursor(files[0]).take(FILE_HEADER_BYTES);
  if (!header) throw new CaptureError('NO_PACKETS', `${session.label} has no pcap: verify says why`);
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
    for (const { start, end } of readPcap(file, warnerFor(review), subject.trust.limitOf)) {
      whole += RECORD_HEADER_BYTES + end - start;
      if (whole < BATCH_BYTES) continue;
      yield cursor.take(whole)!;
      whole = 0;
    }
    yield cursor.take(whole)!;
  }
}

function warnOfShortfall(review: Review, { why, sessions }: Shortfall): void {
  const names =
    sessions &&
    listSome(
      sessions.map((label) => review.describer.text(label)),
      ', ',
    );
  const whose = names ? words`${plural(sessions.length, 'other session')} (${names}) ` : own('');
  warn(words`the window may lack packets: ${whose}${SHORTFALLS[why]}`);
}

function* windowPackets(review: Review, session: Session): Generator<Buffer> {
  const window = new Window(review.subject, session);
  // The link type ends the header.
  const out = new OutputBuffer().bytes(DEFAULT_FILE_HEADER.subarray(0, -4));
  let firstType: number | undefined;
  for (const { timeUs, length, linkType, bytes } of window.packets(warnerFor(review))) {
    if (firstType === undefined) out.word((firstType = linkType));
    if (linkType !== firstType) {
      throw new CaptureError(
        'MIXED_PCAP',
        'the captures of that time have different link types: join them with mergecap',
      );
    }
    out.word(Math.floor(timeUs / 1e6)).word(timeUs % 1e6);
    out.word(bytes.length).word(length).bytes(bytes);
    if (out.isFull) yield out.take();
  }
  if (firstType === undefined) out.word(linkTypeOf(DEFAULT_FILE_HEADER));
  yield out.take();
  for (const shortfall of window.shortfalls) warnOfShortfall(review, shortfall);
}

export const pcap: SessionFormat = {
  takes: ['window'],
  unprintable: 'packets are not written to a terminal: give -o FILE, or pipe them to `tcpdump -r -`',
  ofSession: (review, session, { window }) => ({
    // A pcap of format 1 is its session's window already.
    rawEvidence: (window && session.opening?.format !== 1 ? windowPackets : ownPackets)(review, session),
  }),
};
