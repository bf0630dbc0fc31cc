import { openSync } from 'node:fs';
import { duplicate, hasWriter } from '../../sidecar/linux/descriptors.js';
import { spawn } from '../../sidecar/linux/process.js';
import type { ChannelEnds } from '../../sidecar/channel/relay/ends.js';

/**
 * A background job that writes to a pipe with no reader is killed. So this keeps the shell's output pipes open, and
 * returns a function that leaves a `cat` reading each one that a job still holds. The sidecar cannot: it may restart.
 */
export function keepOutputOpen(ends: ChannelEnds): () => void {
  const pipes = (['output', 'error'] as const).flatMap((stream) => ends.held.get(stream)?.[0] ?? []).map(duplicate);
  return () => {
    for (const pipe of pipes.splice(0).filter(hasWriter)) {
      const nowhere = openSync('/dev/null', 'w');
      spawn({ file: '/bin/cat', argv: ['cat'], env: [] }, [pipe, nowhere, nowhere]);
    }
  };
}
