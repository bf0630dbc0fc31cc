import { CaptureError } from '../base/errors.js';
import { koffi } from './addons.js';

export const ENOENT = 2;
export const EINTR = 4;
export const EAGAIN = 11;

type Argument = number | bigint | string | Uint8Array | null;
type Call = (...args: Argument[]) => number;
type AwaitedCall = (...args: Argument[]) => Promise<number>;

let loaded: ReturnType<ReturnType<typeof koffi>['load']> | undefined;
const library = () => (loaded ??= koffi().load('libc.so.6'));

/**
 * A libc function that returns `-errno` on failure. Variadic ones are declared with fixed arguments, which x86-64
 * and arm64 Linux pass alike. Binding waits for the first call, because the wrapper starts once for each session.
 */
export function libc(name: string, result: 'int' | 'long', ...parameters: string[]): Call {
  let bound: Call | undefined;
  return (...args) => {
    const value = (bound ??= library().func(name, result, parameters) as Call)(...args);
    return value === -1 ? -koffi().errno() : value;
  };
}

/** A libc function that runs on one of Node's threads for file operations. It cannot give `errno`. */
export function libcOffThread(name: string, ...parameters: string[]): AwaitedCall {
  let bound: AwaitedCall | undefined;
  const bind = () => process.getBuiltinModule('util').promisify(library().func(name, 'int', parameters).async);
  return (...args) => (bound ??= bind() as AwaitedCall)(...args);
}

export function must(result: number, what: string): number {
  if (result >= 0) return result;
  const name = process.getBuiltinModule('util').getSystemErrorName(result);
  throw new CaptureError(name, `${what}: ${name}`);
}

/** Memory that never moves, and its address, for structures that point into other structures. */
export function pinned(size: number): [Buffer, bigint] {
  const buffer = Buffer.from(new ArrayBuffer(size));
  try {
    return [buffer, koffi().address(buffer)];
  } catch {
    // This runs as modules load, which must work without koffi. The first system call then reports that it is missing.
    return [buffer, 0n];
  }
}

/** koffi stops polling once its handle is garbage-collected. */
const polls: unknown[] = [];

/** Calls back from Node's event loop whenever `fd` is readable, for the rest of the process's life. */
export function onReadable(fd: number, callback: () => void): void {
  const call = (): void => {
    try {
      callback();
    } catch (error) {
      // koffi would swallow it, and the process would live on without the events that it was handling.
      process.nextTick(() => {
        throw error;
      });
    }
  };
  polls.push(koffi().node.poll(fd, { readable: true }, call));
}
