import { nodePty } from './addons.js';
import { closeOnExec } from './descriptors.js';
import { libc, must } from './libc.js';

const TIOCEXCL = 0x540c;
const TIOCGWINSZ = 0x5413;
const FIONREAD = 0x541b;
const TIOCGPTN = 0x80045430;
const ICANON = 0o2;
const ECHO = 0o10;
const LOCAL_FLAGS_AT = 12;
const EOF_CHARACTER_AT = 21;

const ioctl = libc('ioctl', 'int', 'int', 'ulong', 'void *');
const tcgetattr = libc('tcgetattr', 'int', 'int', 'void *');
const tcsetattr = libc('tcsetattr', 'int', 'int', 'int', 'void *');
const cfmakeraw = libc('cfmakeraw', 'int', 'void *');
const poll = libc('poll', 'int', 'void *', 'ulong', 'int');

export interface WindowSize {
  cols: number;
  rows: number;
}

/** A `struct termios`. */
export type Modes = Buffer;

const answer = Buffer.alloc(8);

export function openPty({ cols, rows }: WindowSize): { master: number; slave: number; name: string } {
  const { master, slave, pty } = nodePty().native.open(cols, rows);
  closeOnExec(master);
  closeOnExec(slave);
  return { master, slave, name: pty };
}

/** Undefined if `fd` is not a terminal, or has been hung up. */
export const windowSize = (fd: number): WindowSize | undefined =>
  ioctl(fd, TIOCGWINSZ, answer) < 0 ? undefined : { rows: answer.readUInt16LE(0), cols: answer.readUInt16LE(2) };

export const resize = (master: number, { cols, rows }: WindowSize): void => nodePty().native.resize(master, cols, rows);
export const isPtyMaster = (fd: number): boolean => ioctl(fd, TIOCGPTN, answer) === 0;

/** Makes every later open of this terminal fail with EBUSY, for root too unless it has SYS_ADMIN. */
export const makeExclusive = (fd: number): number => must(ioctl(fd, TIOCEXCL, null), 'TIOCEXCL');

/** In line mode, only whole lines count. */
export const unreadInput = (fd: number): number => (ioctl(fd, FIONREAD, answer) < 0 ? 0 : answer.readInt32LE(0));

export function modesOf(fd: number): Modes {
  const modes = Buffer.alloc(64);
  tcgetattr(fd, modes);
  return modes;
}

export const setModes = (fd: number, modes: Modes): number => must(tcsetattr(fd, 0, modes), 'tcsetattr');
export const isLineMode = (modes: Modes): boolean => (modes.readUInt32LE(LOCAL_FLAGS_AT) & ICANON) !== 0;
export const eofCharacter = (modes: Modes): number => modes[EOF_CHARACTER_AT]!;

/** Line mode without echo is a password prompt. Line editors turn both off, and echo by themselves. */
export const hidesInput = (master: number): boolean =>
  (modesOf(master).readUInt32LE(LOCAL_FLAGS_AT) & (ICANON | ECHO)) === ICANON;

export function rawModes(modes: Modes): Modes {
  const raw = Buffer.from(modes);
  cfmakeraw(raw);
  return raw;
}

/** What was written to a master reaches the slave later, from a kernel worker. poll() waits for that worker. */
export function waitForInput(slave: number): void {
  const request = Buffer.from([0, 0, 0, 0, 1, 0, 0, 0]);
  request.writeInt32LE(slave);
  poll(request, 1, 0);
}
