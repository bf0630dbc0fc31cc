import { openSync } from 'node:fs';
import { duplicate, hasWriter } from '../../sidecar/linux/descriptors.js';
import { spawn } from '../../sidecar/linux/process.js';
import type { ChannelEnds } from '../../sidecar/channel/relay/ends.js';

/**
 * Keeps the shell's output pipes open past the relay's end. The function that it returns leaves a reader on each that a
 * job still holds, since a write with no reader would kill the job. The sidecar cannot be that reader: it may restart.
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
