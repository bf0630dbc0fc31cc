import { VERSION } from '../../../base/version.js';
import { commentOption, interfaceBlock, packetBlock, sectionBlock } from '../../../formats/packets/pcapng.js';
import { LINUX_SLL2 } from '../../../formats/packets/links.js';
import type { Describer } from '../../kinds/describer.js';
import type { FlowOwner } from '../../kinds/flow/attribution.js';
import { OwnedPackets } from '../../kinds/flow/owned-packets.js';
import type { Redacted } from '../../redact/redacted.js';
import { listSome, own, plural, printable, words } from '../../redact/words.js';
import { warn } from '../output.js';
import type { Review } from '../review.js';
import type { RunFormat } from './format.js';

const BATCH_BYTES = 256 * 1024;

function commentOf(
  { attribution: { session, candidates, basis }, actor, uninvited }: FlowOwner,
  describer: Describer,
): Redacted {
  const command = actor ? words`: ${describer.command(actor)}` : own('');
  if (session) return words`session ${describer.name(session)}${command}`;
  const unknown = own(uninvited ? 'incoming, no session known' : 'no session known');
  if (!candidates) return words`${unknown}${command}`;
  const why = own(basis === 'session-window' ? 'open at the time' : 'by their sockets');
  return words`${unknown}; candidates, ${why}: ${listSome(candidates.map(describer.name), ', ')}${command}`;
}

function* blocksOf({ subject, describer }: Review): Generator<Buffer> {
  const packets = new OwnedPackets(subject);
  const comments = new WeakMap<FlowOwner, Buffer>();
  const linkTypes: number[] = [];
  yield sectionBlock(`aptl-capture ${VERSION}`);
  for (const { packet, owner } of packets.read()) {
    if (!linkTypes.includes(packet.linkType)) {
      linkTypes.push(packet.linkType);
      yield interfaceBlock(packet.linkType);
    }
    if (!comments.has(owner)) comments.set(owner, commentOption(printable(commentOf(owner, describer))));
    yield packetBlock(linkTypes.indexOf(packet.linkType), packet, comments.get(owner)!);
  }
  // libpcap refuses a file that has no interface.
  if (linkTypes.length === 0) yield interfaceBlock(LINUX_SLL2);
  if (linkTypes.length === 0) warn(own('this evidence has no packets'));
  if (packets.gaps > 0)
    warn(
      words`packets may be missing, as this evidence has ${plural(packets.gaps, 'gap')} in them: see timeline --kind gap`,
    );
}

function* inBatches(blocks: Iterable<Buffer>): Generator<Buffer> {
  const batch: Buffer[] = [];
  let size = 0;
  for (const block of blocks) {
    batch.push(block);
    if ((size += block.length) < BATCH_BYTES) continue;
    yield Buffer.concat(batch.splice(0));
    size = 0;
  }
  yield Buffer.concat(batch);
}

export const pcapng: RunFormat = {
  unprintable: 'packets are not written to a terminal: give -o FILE, or pipe them to `tshark -r -`',
  ofRun: (review) => ({ rawEvidence: inBatches(blocksOf(review)) }),
};
