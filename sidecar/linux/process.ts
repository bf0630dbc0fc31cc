import { libc, must, pinned } from './libc.js';

const PR_SET_DUMPABLE = 4;
const PR_SET_NAME = 15;
const SET_SIGNAL_DEFAULTS = 0x04;
const SET_SIGNAL_MASK = 0x08;
const SET_SESSION = 0x80;
const O_RDWR = 2;
const WNOHANG = 1;
const SIG_DFL = 0;
const SIG_IGN = 1;
export const SIGHUP = 1;
export const SIGUSR1 = 10;

const prctl = libc('prctl', 'int', 'int', 'ulong');
const prctlText = libc('prctl', 'int', 'int', 'str');
const signal = libc('signal', 'long', 'int', 'long');
const raise = libc('raise', 'int', 'int');
const getrandom = libc('getrandom', 'long', 'void *', 'size_t', 'uint');
const waitpid = libc('waitpid', 'int', 'int', 'void *', 'int');
const posixSpawn = libc('posix_spawnp', 'int', 'void *', 'void *', 'void *', 'void *', 'void *', 'void *');
const setFlags = libc('posix_spawnattr_setflags', 'int', 'void *', 'short');
const setDefaults = libc('posix_spawnattr_setsigdefault', 'int', 'void *', 'void *');
const addOpen = libc('posix_spawn_file_actions_addopen', 'int', 'void *', 'int', 'str', 'int', 'uint');
const addDup2 = libc('posix_spawn_file_actions_adddup2', 'int', 'void *', 'int', 'int');

/** Skips Node's own exit, which would restore the flags of descriptors that the sidecar shares. */
export const exitNow = libc('_exit', 'int', 'int') as (status: number) => never;

/** Root without SYS_PTRACE cannot trace such a process, or open its descriptors. */
export const makeUndumpable = (): number => must(prctl(PR_SET_DUMPABLE, 0), 'prctl');
/** The name in `ps` and in audit records. Node 24 calls every process MainThread. */
export const nameProcess = (name: string): number => prctlText(PR_SET_NAME, name);
export const ignoreSignal = (number: number): number => signal(number, SIG_IGN);

export function randomHex(byteCount: number): string {
  const bytes = Buffer.alloc(byteCount);
  must(getrandom(bytes, byteCount, 0), 'getrandom');
  return bytes.toString('hex');
}

export interface ExitStatus {
  code: number | null;
  signal: number | null;
}

export function exitLike(status: ExitStatus): never {
  if (status.signal !== null) {
    signal(status.signal, SIG_DFL);
    raise(status.signal);
  }
  return exitNow(status.code ?? 128 + status.signal!);
}

/** The child's status, once it has ended. */
export function reap(pid: number): ExitStatus | undefined {
  const result = Buffer.alloc(4);
  if (waitpid(pid, result, WNOHANG) !== pid) return undefined;
  const killedBy = result[0]! & 0x7f;
  return killedBy ? { code: null, signal: killedBy } : { code: result[1]!, signal: null };
}

/** A NULL-terminated array of pointers, followed by the strings that they point to. */
function stringArray(strings: readonly string[]): Buffer {
  let at = 8 * (strings.length + 1);
  const [array, address] = pinned(strings.reduce((size, text) => size + text.length + 1, at));
  strings.forEach((text, index) => {
    array.writeBigUInt64LE(address + BigInt(at), 8 * index);
    at += array.write(text, at, 'latin1') + 1;
  });
  return array;
}

/** Strings are latin1, a character for each byte: a command need not be UTF-8. */
export interface Program {
  file: string;
  argv: readonly string[];
  env: readonly string[];
}

/**
 * Starts a session leader with default signals, as sshd does, and returns its pid or -errno. `stdio` is three
 * descriptors, or the name of its controlling terminal. Unlike Node's fork(), this copies no page tables.
 */
export function spawn({ file, argv, env }: Program, stdio: string | readonly number[]): number {
  // All-zero structures are what glibc's two init functions make.
  const [attributes, actions, pid] = [Buffer.alloc(336), Buffer.alloc(80), Buffer.alloc(4)];
  setFlags(attributes, SET_SESSION | SET_SIGNAL_DEFAULTS | SET_SIGNAL_MASK);
  setDefaults(attributes, Buffer.alloc(128, 0xff));
  if (typeof stdio === 'string') addOpen(actions, 0, stdio, O_RDWR, 0);
  (typeof stdio === 'string' ? [0, 0, 0] : stdio).forEach((fd, target) => addDup2(actions, fd, target));
  const path = Buffer.from(`${file}\0`, 'latin1');
  const error = posixSpawn(pid, path, actions, attributes, stringArray(argv), stringArray(env));
  return error ? -error : pid.readInt32LE();
}
