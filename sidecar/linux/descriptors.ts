import { libc, must } from './libc.js';

export const O_NONBLOCK = 0o4000;
export const O_CLOEXEC = 0o2000000;
const O_ACCMODE = 3;
const F_SETFD = 2;
const F_GETFL = 3;
const F_SETFL = 4;
const F_DUPFD_CLOEXEC = 1030;
const F_SETPIPE_SZ = 1031;
const F_GETPIPE_SZ = 1032;
const F_GET_SEALS = 1034;
const SPLICE_F_NONBLOCK = 2;
const PUNCH_HOLE_KEEP_SIZE = 3;
const SEEK_CUR = 1;
const LOCK_EX_NB = 6;

const fcntl = libc('fcntl', 'int', 'int', 'int', 'long');
const pipe2 = libc('pipe2', 'int', 'void *', 'int');
const memfdCreate = libc('memfd_create', 'int', 'str', 'uint');
const splice = libc('splice', 'long', 'int', 'void *', 'int', 'void *', 'size_t', 'uint');
const fallocate = libc('fallocate', 'int', 'int', 'int', 'long', 'long');
const lseek = libc('lseek', 'long', 'int', 'long', 'int');
const poll = libc('poll', 'int', 'void *', 'ulong', 'int');
const flock = libc('flock', 'int', 'int', 'int');

// These return -errno: an exception for each EAGAIN would cost more than the call.
export const read = libc('read', 'long', 'int', 'void *', 'size_t');
export const write = libc('write', 'long', 'int', 'void *', 'size_t');
export const pread = libc('pread', 'long', 'int', 'void *', 'size_t', 'long');
export const close = libc('close', 'int', 'int');
export const dup2 = libc('dup2', 'int', 'int', 'int');

export const closeAll = (fds: readonly number[]): void => fds.forEach((fd) => close(fd));
export const duplicate = (fd: number): number => must(fcntl(fd, F_DUPFD_CLOEXEC, 3), 'dup');
export const closeOnExec = (fd: number): number => must(fcntl(fd, F_SETFD, 1), 'fcntl');
export const createMemfd = (name: string): number => must(memfdCreate(name, 1), 'memfd_create');

/** Node's own pipes are sockets, which `/dev/stderr` cannot reopen. */
export function createPipe(): [readEnd: number, writeEnd: number] {
  const ends = new Int32Array(2);
  must(pipe2(new Uint8Array(ends.buffer), O_CLOEXEC), 'pipe2');
  return [ends[0]!, ends[1]!];
}

/** Returns whether the descriptor had been blocking. The flag is shared with every other holder. */
export function makeNonblocking(fd: number): boolean {
  const flags = fcntl(fd, F_GETFL, 0);
  return (flags & O_NONBLOCK) === 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) === 0;
}

export const isPipeEnd = (fd: number, end: 'read' | 'write'): boolean =>
  pipeCapacity(fd) > 0 && (fcntl(fd, F_GETFL, 0) & O_ACCMODE) === (end === 'read' ? 0 : 1);

/** Whether any process holds the other end of this read end. */
export function hasWriter(pipe: number): boolean {
  const POLLHUP = 0x10;
  const request = Buffer.alloc(8);
  request.writeInt32LE(pipe);
  poll(request, 1, 0);
  return (request.readUInt16LE(6) & POLLHUP) === 0;
}

export const pipeCapacity = (pipe: number): number => fcntl(pipe, F_GETPIPE_SZ, 0);

/** Only files in memory have seals, so reading one never waits for a disk or a FUSE server. */
export const isMemfd = (fd: number): boolean => fcntl(fd, F_GET_SEALS, 0) >= 0;

export const resizePipe = (fd: number, bytes: number): boolean => fcntl(fd, F_SETPIPE_SZ, bytes) > 0;
export const fileOffset = (fd: number): number => Number(lseek(fd, 0, SEEK_CUR));
export const punchHole = (fd: number, start: number, end: number): number =>
  fallocate(fd, PUNCH_HOLE_KEEP_SIZE, start, end - start);
export const allocate = (fd: number, bytes: number): boolean => fallocate(fd, 0, 0, bytes) === 0;

/** The lock lasts until the descriptor is closed, or its process dies. */
export const tryLock = (fd: number): boolean => flock(fd, LOCK_EX_NB) === 0;

const offsetArgument = Buffer.alloc(8);

/** This and `spliceFromFile` never block, whatever O_NONBLOCK says. This one leaves the file's own offset alone. */
export function spliceToFile(pipe: number, file: number, offset: number, length: number): number {
  offsetArgument.writeBigInt64LE(BigInt(offset));
  return splice(pipe, null, file, offsetArgument, length, SPLICE_F_NONBLOCK);
}

export const spliceFromFile = (file: number, pipe: number, length: number): number =>
  splice(file, null, pipe, null, length, SPLICE_F_NONBLOCK);
