import { openSync, readlinkSync } from 'node:fs';
import * as io from '../../sidecar/linux/descriptors.js';
import * as tty from '../../sidecar/linux/terminal.js';
import { ChannelEnds } from '../../sidecar/channel/relay/ends.js';
import { replayTypeahead, takeTypeahead } from './typeahead.js';

/** The two sides of a session: the outer one is sshd's, which the shell never gets, and the inner one the shell's. */
export interface Channel {
  ends: ChannelEnds;
  /** The shell's terminal by name, or its three pipe ends. */
  stdio: string | number[];
  /** Input that arrived before the outer terminal was raw, and its echo. */
  typed: Buffer;
  echoed: Buffer;
}

const NOTHING = Buffer.alloc(0);

function ptyChannel(size: tty.WindowSize): Channel {
  const outer = io.duplicate(0);
  tty.makeExclusive(outer);
  io.makeNonblocking(outer);
  const modes = tty.modesOf(outer);
  const typed = takeTypeahead(outer, modes);
  // The slave stays open here for good, so the master never reads EIO while the shell lives.
  const { master, slave, name } = tty.openPty(size);
  tty.setModes(slave, modes);
  const echoed = replayTypeahead(typed, master, slave, modes);
  return { ends: new ChannelEnds('pty', {}, size, [outer, master]), stdio: name, typed, echoed };
}

function pipeChannel(hasInput: boolean): Channel {
  const stdio: number[] = [];
  const fds = [0, 1, 2].flatMap((fd) => {
    const [readEnd, writeEnd] = io.createPipe();
    const [outer, buffer] = [io.duplicate(fd), io.createMemfd('aptl-capture')];
    stdio.push(fd === 0 ? readEnd : writeEnd);
    return fd === 0 ? [outer, writeEnd, buffer] : [readEnd, outer, buffer];
  });
  const ends = new ChannelEnds('pipes', {}, { cols: 0, rows: 0 }, fds);
  if (!hasInput) ends.release('input', 'eof');
  return { ends, stdio, typed: NOTHING, echoed: NOTHING };
}

const isNullDevice = (fd: number): boolean => readlinkSync(`/proc/self/fd/${fd}`) === '/dev/null';

/** Takes over descriptors 0 to 2. Undefined if they are neither a terminal nor pipes, as sshd and Docker give. */
export function createChannel(): Channel | undefined {
  const size = tty.windowSize(0);
  const hasInput = io.isPipeEnd(0, 'read');
  const piped = io.isPipeEnd(1, 'write') && io.isPipeEnd(2, 'write') && (hasInput || isNullDevice(0));
  const channel = piped ? pipeChannel(hasInput) : size && tty.windowSize(1) && ptyChannel(size);
  if (!channel) return undefined;
  const nowhere = openSync('/dev/null', 'r+');
  for (const fd of [0, 1, 2]) io.dup2(nowhere, fd);
  io.close(nowhere);
  return channel;
}

/** Writes one line to the client's stderr, if that is still open. */
export function tellClient(channel: Channel | undefined, text: string): void {
  const isPty = channel?.ends.kind === 'pty';
  const fd = !channel ? 2 : isPty ? channel.ends.held.get('output')?.[0] : channel.ends.held.get('error')?.[1];
  const line = Buffer.from(`aptl-capture: ${text}${isPty ? '\r' : ''}\n`);
  if (fd === undefined) return;
  if (channel) io.makeNonblocking(fd);
  io.write(fd, line, line.length);
}
