import { existsSync, readFileSync } from 'node:fs';
import { close, O_CLOEXEC, read, write } from './descriptors.js';
import { libc, must } from './libc.js';
import { socket } from './socket.js';

const AF_NETLINK = 16;
const AF_PACKET = 17;
const SOCK_RAW = 3;
const NETLINK_AUDIT = 9;
const AUDIT_GET = 1000;
const NLMSG_ERROR = 2;
const LOOPBACK_INDEX = 1;
const TIME_ERROR = 5;
const STA_NANO = 0x2000;

const adjtimex = libc('adjtimex', 'int', 'void *');
const clockResolution = libc('clock_getres', 'int', 'int', 'void *');
const personality = libc('personality', 'int', 'ulong');
const sendto = libc('sendto', 'long', 'int', 'void *', 'size_t', 'int', 'void *', 'uint');

export const bootId = (): string => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();

export interface AuditStatus {
  /** 2 means locked until the next boot. */
  enabled: number;
  pid: number;
  backlogLimit: number;
  backlogWaitTime: number;
  lost: number;
}

/** What `auditctl -s` prints, at a cost that allows asking many times a second. */
export function auditStatus(): AuditStatus {
  const fd = must(socket(AF_NETLINK, SOCK_RAW | O_CLOEXEC, NETLINK_AUDIT), 'audit socket');
  try {
    const message = Buffer.alloc(256);
    message.writeUInt32LE(16, 0);
    message.writeUInt16LE(AUDIT_GET, 4);
    message.writeUInt16LE(1, 6);
    must(write(fd, message, 16), 'audit status');
    must(read(fd, message, message.length), 'audit status');
    if (message.readUInt16LE(4) === NLMSG_ERROR) must(message.readInt32LE(16), 'audit status');
    const word = (index: number): number => message.readUInt32LE(16 + 4 * index);
    return { enabled: word(1), pid: word(3), backlogLimit: word(5), lost: word(6), backlogWaitTime: word(9) };
  } finally {
    close(fd);
  }
}

/** False only where the kernel shows that it has no 32-bit emulation, or the processor no 32-bit mode. */
export function runs32BitPrograms(): boolean {
  if (process.arch === 'x64') return existsSync('/proc/sys/abi/vsyscall32');
  const [PER_LINUX32, EINVAL] = [8, 22];
  const before = personality(PER_LINUX32);
  if (before >= 0) personality(before);
  return before !== -EINVAL;
}

/** The kernel's own view of its wall clock, or undefined where seccomp hides it. */
export function clockDiscipline(): { synchronized: boolean; offsetUs: number; maxErrorUs: number } | undefined {
  const timex = Buffer.alloc(208);
  const state = adjtimex(timex);
  if (state < 0) return undefined;
  const offsetUs = Number(timex.readBigInt64LE(8)) / (timex.readInt32LE(40) & STA_NANO ? 1000 : 1);
  return { synchronized: state !== TIME_ERROR, offsetUs, maxErrorUs: Number(timex.readBigInt64LE(24)) };
}

/** Audit stamps its records from the coarse clock, which advances once a scheduler tick. */
export function coarseClockResolutionUs(): number {
  const CLOCK_REALTIME_COARSE = 5;
  const resolution = Buffer.alloc(16);
  must(clockResolution(CLOCK_REALTIME_COARSE, resolution), 'clock_getres');
  return Math.ceil(resolution.readUInt32LE(8) / 1000);
}

/** Puts Ethernet frames on the loopback device, past the IP firewall. Needs NET_RAW. Protocol 0 receives nothing. */
export function createLoopbackSender(): (frame: Buffer) => boolean {
  const fd = socket(AF_PACKET, SOCK_RAW | O_CLOEXEC, 0);
  const address = Buffer.alloc(20);
  address.writeUInt16LE(AF_PACKET, 0);
  address.writeUInt16BE(0x0800, 2);
  address.writeInt32LE(LOOPBACK_INDEX, 4);
  const MSG_DONTWAIT = 0x40;
  return (frame) => sendto(fd, frame, frame.length, MSG_DONTWAIT, address, address.length) === frame.length;
}
