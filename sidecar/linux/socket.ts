import { isAbstract } from '../base/paths.js';
import { close, O_CLOEXEC, O_NONBLOCK } from './descriptors.js';
import { libc, must, pinned } from './libc.js';

const AF_UNIX = 1;
const STREAM = 1 | O_CLOEXEC | O_NONBLOCK;
const SOL_SOCKET = 1;
const SCM_RIGHTS = 1;
const SO_PEERCRED = 17;
const MSG_NOSIGNAL = 0x4000;
const MSG_CMSG_CLOEXEC = 0x40000000;
const SHUT_WR = 1;
const BACKLOG = 1024;
const CONTROL_HEADER = 16;
/** The kernel closes any that a message carries beyond these. */
export const MAX_DESCRIPTORS = 16;

export const socket = libc('socket', 'int', 'int', 'int', 'int');
const bind = libc('bind', 'int', 'int', 'void *', 'uint');
const listen = libc('listen', 'int', 'int', 'int');
const connect = libc('connect', 'int', 'int', 'void *', 'uint');
const accept4 = libc('accept4', 'int', 'int', 'void *', 'void *', 'int');
const shutdown = libc('shutdown', 'int', 'int', 'int');
const getsockopt = libc('getsockopt', 'int', 'int', 'int', 'int', 'void *', 'void *');
const sendmsg = libc('sendmsg', 'long', 'int', 'void *', 'int');
const recvmsg = libc('recvmsg', 'long', 'int', 'void *', 'int');

/** An abstract name begins with a NUL, and the address's length is what ends it. */
function addressOf(name: string): [address: Buffer, length: number] {
  const address = Buffer.alloc(110);
  address.writeUInt16LE(AF_UNIX);
  const length = address.write(name.replace(/^@/, '\0'), 2, 107);
  return [address, isAbstract(name) ? 2 + length : address.length];
}

export function listenAt(name: string): number {
  const fd = must(socket(AF_UNIX, STREAM, 0), 'socket');
  const result = bind(fd, ...addressOf(name)) || listen(fd, BACKLOG);
  if (result < 0) close(fd);
  must(result, `cannot listen at ${name}`);
  return fd;
}

export function connectTo(name: string): number | undefined {
  const fd = must(socket(AF_UNIX, STREAM, 0), 'socket');
  if (connect(fd, ...addressOf(name)) === 0) return fd;
  close(fd);
  return undefined;
}

export const accept = (listener: number): number => accept4(listener, null, null, O_CLOEXEC | O_NONBLOCK);
export const stopSending = (fd: number): number => shutdown(fd, SHUT_WR);

export interface Peer {
  /** 0 when the peer is outside this PID namespace. */
  pid: number;
  uid: number;
  gid: number;
}

export function peerOf(fd: number): Peer {
  const credentials = Buffer.alloc(12);
  must(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, credentials, Buffer.from([12, 0, 0, 0])), 'SO_PEERCRED');
  return { pid: credentials.readUInt32LE(0), uid: credentials.readUInt32LE(4), gid: credentials.readUInt32LE(8) };
}

const [data, dataAddress] = pinned(32 * 1024);
const [control, controlAddress] = pinned(CONTROL_HEADER + 4 * MAX_DESCRIPTORS);
const [vector, vectorAddress] = pinned(16);
const message = Buffer.alloc(56);
const CONTROL_LENGTH_AT = 40;
vector.writeBigUInt64LE(dataAddress, 0);
message.writeBigUInt64LE(vectorAddress, 16);
message.writeUInt32LE(1, 24);
message.writeBigUInt64LE(controlAddress, 32);

/** Returns whether all of it was queued. */
export function send(fd: number, bytes: Buffer, fds: readonly number[]): boolean {
  const controlLength = fds.length && CONTROL_HEADER + 4 * fds.length;
  control.fill(0).writeUInt32LE(controlLength, 0);
  control.writeInt32LE(SOL_SOCKET, 8);
  control.writeInt32LE(SCM_RIGHTS, 12);
  fds.forEach((passed, index) => control.writeInt32LE(passed, CONTROL_HEADER + 4 * index));
  message.writeUInt32LE(controlLength, CONTROL_LENGTH_AT);
  vector.writeUInt32LE(bytes.copy(data), 8);
  return sendmsg(fd, message, MSG_NOSIGNAL) === bytes.length;
}

/** Node's `net` drops attached descriptors. `bytes` is empty at EOF, and valid until the next call; a number is -errno. */
export function receive(fd: number): { bytes: Buffer; fds: number[] } | number {
  vector.writeUInt32LE(data.length, 8);
  message.writeUInt32LE(control.length, CONTROL_LENGTH_AT);
  const length = recvmsg(fd, message, MSG_CMSG_CLOEXEC);
  if (length < 0) return length;
  const fds: number[] = [];
  if (message.readUInt32LE(CONTROL_LENGTH_AT) > 0 && control.readInt32LE(12) === SCM_RIGHTS) {
    for (let at = CONTROL_HEADER; at < control.readUInt32LE(0); at += 4) fds.push(control.readInt32LE(at));
  }
  return { bytes: data.subarray(0, length), fds };
}
