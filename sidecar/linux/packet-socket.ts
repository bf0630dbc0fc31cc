import { CaptureError } from '../base/errors.js';
import { close, O_CLOEXEC, O_NONBLOCK } from './descriptors.js';
import { libc, must, pinned } from './libc.js';
import { socket } from './socket.js';

const AF_PACKET = 17;
const SOCK_DGRAM = 2;
const ETH_P_ALL = 3;
const [SOL_SOCKET, SOL_PACKET] = [1, 263];
const [SO_RCVBUF, SO_ATTACH_FILTER, SO_TIMESTAMP, PACKET_STATISTICS] = [8, 26, 29, 6];
const MSG_TRUNC = 0x20;
const MAX_PACKET_BYTES = 262_144;
const MAX_PROGRAM_BYTES = 4096 * 8;
/** The kernel cuts this down to net.core.rmem_max. */
const QUEUE_BYTES = 4 * 1024 * 1024;

const bind = libc('bind', 'int', 'int', 'void *', 'uint');
const setsockopt = libc('setsockopt', 'int', 'int', 'int', 'int', 'void *', 'uint');
const getsockopt = libc('getsockopt', 'int', 'int', 'int', 'int', 'void *', 'void *');
const recvmsg = libc('recvmsg', 'long', 'int', 'void *', 'int');
const int = (value: number): Buffer => Buffer.from(Int32Array.of(value).buffer);

export interface Received {
  /** From the network header on, and valid until the next call. */
  bytes: Buffer;
  length: number;
  timeUs: number;
  /** struct sockaddr_ll. */
  from: Buffer;
}

/** Receives from every interface what a filter lets through. Needs NET_RAW. */
export class PacketSocket {
  readonly fd = must(socket(AF_PACKET, SOCK_DGRAM | O_CLOEXEC | O_NONBLOCK, 0), 'packet socket');
  private readonly program = pinned(MAX_PROGRAM_BYTES);
  private readonly data = pinned(MAX_PACKET_BYTES);
  private readonly address = pinned(20);
  private readonly control = pinned(32);
  private readonly vector = pinned(16);
  private readonly message = Buffer.alloc(56);

  constructor(program: Buffer) {
    if (!this.filter(program)) {
      close(this.fd);
      throw new CaptureError('ENOMEM', 'the kernel has no room for a packet filter');
    }
    setsockopt(this.fd, SOL_SOCKET, SO_RCVBUF, int(QUEUE_BYTES), 4);
    must(setsockopt(this.fd, SOL_SOCKET, SO_TIMESTAMP, int(1), 4), 'SO_TIMESTAMP');
    const everywhere = Buffer.alloc(20);
    everywhere.writeUInt16LE(AF_PACKET, 0);
    everywhere.writeUInt16BE(ETH_P_ALL, 2);
    must(bind(this.fd, everywhere, everywhere.length), 'bind a packet socket');
    this.vector[0].writeBigUInt64LE(this.data[1], 0);
    this.vector[0].writeUInt32LE(MAX_PACKET_BYTES, 8);
    this.message.writeBigUInt64LE(this.address[1], 0);
    this.message.writeBigUInt64LE(this.vector[1], 16);
    this.message.writeUInt32LE(1, 24);
    this.message.writeBigUInt64LE(this.control[1], 32);
  }

  /** Returns false, and keeps the filter that it had, if the kernel has no room for this one. */
  filter(program: Buffer): boolean {
    const header = Buffer.alloc(16);
    header.writeUInt16LE(program.copy(this.program[0]) / 8, 0);
    header.writeBigUInt64LE(this.program[1], 8);
    return setsockopt(this.fd, SOL_SOCKET, SO_ATTACH_FILTER, header, header.length) === 0;
  }

  receive(): Received | undefined {
    const [[from], [control]] = [this.address, this.control];
    this.message.writeUInt32LE(from.length, 8);
    this.message.writeUInt32LE(control.length, 40);
    const length = recvmsg(this.fd, this.message, MSG_TRUNC);
    if (length < 0) return undefined;
    const timeUs = control.readUInt32LE(16) * 1e6 + control.readUInt32LE(24);
    return { bytes: this.data[0].subarray(0, length), length, timeUs, from };
  }

  /** The packets that found its queue full, since the last call. */
  takeDrops(): number {
    const statistics = Buffer.alloc(8);
    must(getsockopt(this.fd, SOL_PACKET, PACKET_STATISTICS, statistics, int(8)), 'PACKET_STATISTICS');
    return statistics.readUInt32LE(4);
  }
}
