import { VERSION } from '../../../base/version.js';
import { OutputBuffer } from '../../../formats/packets/output-buffer.js';
import { commentOption, writeInterface, writePacket, writeSection } from '../../../formats/packets/pcapng.js';
import { LINUX_SLL2 } from '../../../formats/packets/links.js';
import type { Describer } from '../../kinds/describer.js';
import type { FlowOwner } from '../../kinds/flow/attribution.js';
import { OwnedPackets } from '../../kinds/flow/owned-packets.js';
import type { Redacted } from '../../redact/redacted.js';
import { listSome, own, plural, printable, words } from '../../redact/words.js';
import { warn } from '../output.js';
import type { Review } from '../review.js';
import type { RunFormat } from './format.js';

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
  const out = new OutputBuffer();
  writeSection(out, `aptl-capture ${VERSION}`);
  for (const some of packets.read()) {
    for (const { packet, owner } of some) {
      if (!linkTypes.includes(packet.linkType)) {
        linkTypes.push(packet.linkType);
        writeInterface(out, packet.linkType);
      }
      let comment = comments.get(owner);
      if (!comment) comments.set(owner, (comment = commentOption(printable(commentOf(owner, describer)))));
      writePacket(out, linkTypes.indexOf(packet.linkType), packet, comment);
      if (out.isFull) yield out.take();
    }
  }
  if (linkTypes.length === 0) {
    // libpcap refuses a file that has no interface.
    writeInterface(out, LINUX_SLL2);
    warn(own('this evidence has no packets'));
  }
  yield out.take();
  if (packets.gaps > 0)
    warn(
      words`packets may be missing, as this evidence has ${plural(packets.gaps, 'gap')} in them: see timeline --kind gap`,
    );
}

export const pcapng: RunFormat = {
  unprintable: 'packets are not written to a terminal: give -o FILE, or pipe them to `tshark -r -`',
  ofRun: (review) => ({ rawEvidence: blocksOf(review) }),
};
