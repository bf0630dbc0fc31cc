// The native addons load at their first use, so that what makes no system call runs on any system, and without them.
import { createRequire } from 'node:module';
import type Koffi from 'koffi';
import { CaptureError, messageOf } from '../base/errors.js';

/** node-pty's spawn() loses tail output, and the kill() of its open() signals every process: only these are used. */
interface NodePty {
  native: {
    open(cols: number, rows: number): { master: number; slave: number; pty: string };
    resize(fd: number, cols: number, rows: number): void;
  };
}

function onDemand<Addon>(name: string): () => Addon {
  let addon: Addon | undefined;
  return () => {
    try {
      return (addon ??= createRequire(import.meta.url)(name) as Addon);
    } catch (cause) {
      const why = messageOf(cause).split('\n')[0];
      const remedy = 'install aptl-capture again, with optional dependencies, on Linux with glibc 2.28 or later';
      throw new CaptureError('NEEDS_ADDON', `this needs the addon ${name}, which does not load (${why}): ${remedy}`, {
        cause,
      });
    }
  };
}

export const koffi = onDemand<typeof Koffi>('koffi');
export const nodePty = onDemand<NodePty>('node-pty');
