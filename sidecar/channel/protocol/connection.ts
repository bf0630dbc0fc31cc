import { CaptureError } from '../../base/errors.js';
import { close, closeAll } from '../../linux/descriptors.js';
import { EAGAIN, EINTR } from '../../linux/libc.js';
import { READABLE, type Poller, type Watch } from '../../linux/poller.js';
import { MAX_DESCRIPTORS, receive, send, stopSending } from '../../linux/socket.js';
import { encodeFrame, FrameReader } from './frames.js';

const MAX_READS_A_TURN = 16;

export interface ConnectionEvents {
  /** May throw a CaptureError, which goes to `failed`. */
  message(message: object): void;
  failed(error: CaptureError): void;
  /** The peer closed its end. */
  lost(): void;
}

/** One end of the control socket. It owns the descriptors that arrive, until they are taken. */
export class Connection<Outgoing extends object> {
  private readonly reader = new FrameReader();
  private readonly watch: Watch;
  private fds: number[] = [];
  private closed = false;

  constructor(
    private readonly fd: number,
    private readonly poller: Poller,
    private readonly events: ConnectionEvents,
  ) {
    this.watch = poller.watch(fd, READABLE, () => this.read());
  }

  /** If only part of a frame fits in the socket, the peer could read no later one, so it gets EOF. */
  send(message: Outgoing, fds: readonly number[] = []): void {
    if (!this.closed && !send(this.fd, encodeFrame(message), fds)) stopSending(this.fd);
  }

  takeDescriptors(): number[] {
    return this.fds.splice(0);
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    closeAll(this.takeDescriptors());
    this.watch.cancel();
    close(this.fd);
  }

  private read(): void {
    try {
      for (let reads = 0; reads < MAX_READS_A_TURN; reads++) if (this.closed || !this.readOnce()) return;
      this.poller.later(() => this.read());
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      this.events.failed(error);
    }
  }

  private readOnce(): boolean {
    const result = receive(this.fd);
    if (result === -EAGAIN || result === -EINTR) return result === -EINTR;
    if (typeof result === 'number' || result.bytes.length === 0) {
      this.close();
      this.events.lost();
      return false;
    }
    if (this.fds.push(...result.fds) >= MAX_DESCRIPTORS)
      throw new CaptureError('BAD_DESCRIPTORS', 'too many descriptors');
    for (const message of this.reader.push(result.bytes)) {
      this.events.message(message);
      if (this.closed) return false;
    }
    return true;
  }
}
