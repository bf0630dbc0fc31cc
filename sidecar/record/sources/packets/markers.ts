import { randomBytes } from 'node:crypto';
import { dropOldest } from '../../../base/drop-oldest.js';
import { createLoopbackSender } from '../../../linux/kernel.js';
import { SSHD_PROBE_ADDRESS } from '../../../base/paths.js';
import { directionAt, type Link } from '../../../formats/packets/links.js';

const ETHERNET_BYTES = 14;
const HEADERS_BYTES = 28;
const NONCE_BYTES = 16;
const FILLER_BYTES = 65_535;
/** The ring sees a loopback frame twice, so these fill one of its 256 KiB blocks. */
const FILLERS = 2;
const MAX_AWAITED = 64;

/**
 * A UDP datagram to the discard port, which prints as one line in the agent's own tcpdump. It is addressed to another
 * Ethernet station, so the IP stack drops it unseen: no firewall rule eats it, and no ICMP answers it.
 */
function frameOf(payload: Buffer): Buffer {
  const frame = Buffer.concat([Buffer.alloc(ETHERNET_BYTES + HEADERS_BYTES), payload]);
  const address = SSHD_PROBE_ADDRESS.split('.').map(Number);
  frame[0] = 0x02;
  frame.set([0x08, 0x00, 0x45, 0, 0, 0, 0, 0, 0, 0, 1, 17, 0, 0, ...address, ...address, 0, 9, 0, 9], 12);
  frame.writeUInt16BE(HEADERS_BYTES + payload.length, ETHERNET_BYTES + 2);
  frame.writeUInt16BE(8 + payload.length, ETHERNET_BYTES + 24);
  return frame;
}

/**
 * Packets wait in the kernel's ring until a block fills, or for a second. A marker and the filler behind it push them
 * out; once the marker has come through, so has everything before it.
 */
export class Markers {
  /** How many packets each `send` adds to tcpdump's "received" count. */
  static readonly COUNTED = 2 * (1 + FILLERS);
  /** The kernel would not take the latest marker, as when loopback is down. */
  wasRefused = false;
  private readonly transmit = createLoopbackSender();
  private readonly filler = frameOf(Buffer.alloc(FILLER_BYTES - HEADERS_BYTES));
  private readonly awaited = new Map<string, () => void>();

  /** Fillers that were sent and have not come through. */
  private fillers = 0;

  /** Whether every frame has come through, so that `COUNTED` is known to be what each send added. */
  get areAllBack(): boolean {
    return this.fillers === 0;
  }

  /**
   * Sends a marker and its fillers. It resolves when the marker arrives, which may be never, with whether every frame
   * was sent.
   */
  send(): Promise<boolean> {
    const marker = frameOf(randomBytes(NONCE_BYTES));
    this.wasRefused = !this.transmit(marker);
    const sent = !this.wasRefused && Array<Buffer>(FILLERS).fill(this.filler).every(this.transmit);
    this.fillers += FILLERS;
    dropOldest(this.awaited, MAX_AWAITED - 1);
    return new Promise((resolve) => this.awaited.set(marker.toString('latin1', ETHERNET_BYTES), () => resolve(sent)));
  }

  /** Only exact copies on loopback match, so the agent can hide nothing by imitating one. */
  recognise(link: Link, bytes: Buffer, start: number, end: number): boolean {
    const length = end - start - link.length;
    if (length !== FILLER_BYTES && length !== HEADERS_BYTES + NONCE_BYTES) return false;
    if (directionAt(link, bytes, start) !== 'loopback') return false;
    if (length === FILLER_BYTES) {
      if (this.fillers === 0 || this.filler.compare(bytes, end - length, end, ETHERNET_BYTES) !== 0) return false;
      this.fillers--;
      return true;
    }
    const marker = bytes.toString('latin1', end - length, end);
    this.awaited.get(marker)?.();
    return this.awaited.delete(marker);
  }
}
