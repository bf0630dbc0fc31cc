import { closeAll, isMemfd, isPipeEnd } from '../../linux/descriptors.js';
import { isPtyMaster, windowSize, type WindowSize } from '../../linux/terminal.js';

export const STREAMS = ['input', 'output', 'error'] as const;
export type StreamName = (typeof STREAMS)[number];
/** `eof`: the writer finished. `broken`: the reader went away. */
export type Ending = 'eof' | 'broken';
export type Endings = Partial<Record<StreamName, Ending>>;
export type ChannelKind = 'pty' | 'pipes';

export type PtyEnds = [outer: number, master: number];
export type PipeEnds = [from: number, to: number, sharedBuffer: number];

/** A PTY has one pair of descriptors for both directions, which is kept under `output`. */
const streamsWithDescriptors = (kind: ChannelKind, ended: Endings): StreamName[] =>
  (kind === 'pty' ? (['output'] as const) : STREAMS).filter((stream) => !ended[stream]);

/** Whether `fds`, which come from an untrusted peer, are what a channel in this state is made of. */
export function areChannelEnds(kind: ChannelKind, ended: Endings, fds: readonly number[]): boolean {
  const live = streamsWithDescriptors(kind, ended).length;
  if (kind === 'pty') {
    const [outer, master] = fds as PtyEnds;
    return live === 1 && fds.length === 2 && !!windowSize(outer) && !isPtyMaster(outer) && isPtyMaster(master);
  }
  const checks = [(fd: number) => isPipeEnd(fd, 'read'), (fd: number) => isPipeEnd(fd, 'write'), isMemfd];
  return fds.length === 3 * live && fds.every((fd, index) => checks[index % 3]!(fd));
}

/** Owns one process's copy of a channel's descriptors. The wrapper and the sidecar each have one. */
export class ChannelEnds {
  readonly held = new Map<StreamName, number[]>();

  constructor(
    readonly kind: ChannelKind,
    readonly ended: Endings,
    /** The outer terminal's size when it was last passed on. */
    public size: WindowSize,
    fds: readonly number[],
  ) {
    const width = kind === 'pty' ? 2 : 3;
    streamsWithDescriptors(kind, ended).forEach((stream, index) =>
      this.held.set(stream, fds.slice(index * width, (index + 1) * width)),
    );
  }

  get fds(): number[] {
    return [...this.held.values()].flat();
  }

  /** Closes a stream's descriptors. The shell or sshd sees its end only once the wrapper and the sidecar both have. */
  release(stream: StreamName, ending: Ending): void {
    this.ended[stream] ??= ending;
    closeAll(this.held.get(stream) ?? []);
    this.held.delete(stream);
  }

  close(): void {
    closeAll(this.fds);
    this.held.clear();
  }
}
