import { CaptureError } from '../../base/errors.js';
import { close, closeAll, isMemfd, pread } from '../../linux/descriptors.js';
import type { Open } from '../../channel/protocol/messages.js';
import { areChannelEnds, ChannelEnds } from '../../channel/relay/ends.js';

/** What a wrapper hands over with `open`: the channel, and the command and input from before the relay began. */
export interface Handoff {
  ends: ChannelEnds;
  preamble: { command: Uint8Array | null; typed: Uint8Array; echoed: Uint8Array };
}

/** Takes ownership of the descriptors that came with an `open`. A refusal closes them all. */
export function takeHandoff({ kind, ended, size, preamble }: Open, received: number[]): Handoff {
  const [memfd = -1, ...fds] = received;
  const command = preamble.command ?? 0;
  const length = command + preamble.typed + preamble.echoed;
  const bytes = isMemfd(memfd) && areChannelEnds(kind, ended, fds) ? new Uint8Array(length) : undefined;
  if (!bytes || (length > 0 && pread(memfd, bytes, length, 0) !== length)) {
    closeAll(received);
    throw new CaptureError('BAD_DESCRIPTORS', `these are not the descriptors of a ${kind} channel`);
  }
  close(memfd);
  return {
    ends: new ChannelEnds(kind, { ...ended }, size, fds),
    preamble: {
      command: preamble.command === null ? null : bytes.subarray(0, command),
      typed: bytes.subarray(command, command + preamble.typed),
      echoed: bytes.subarray(command + preamble.typed),
    },
  };
}
