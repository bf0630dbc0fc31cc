import { statSync } from 'node:fs';
import { connect } from 'node:net';
import { encodeFrame, FrameReader } from './frames.js';
import type { Reply, Request } from './messages.js';

const ANSWER_LIMIT_MS = 1000;

export const networkNamespace = (): number => statSync('/proc/self/ns/net').ino;

/** Sends one request that opens no session, and returns whether the sidecar gave `answer`. */
export function tellSidecar(socketPath: string, request: Request, answer: 'hello' | 'noted'): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(socketPath).setTimeout(ANSWER_LIMIT_MS, () => socket.destroy());
    const frames = new FrameReader();
    socket.on('data', (bytes) => {
      try {
        for (const { type } of frames.push(bytes) as Iterable<Reply>) {
          if (type === 'hello') socket.write(encodeFrame(request));
          if (type === answer) socket.end(() => resolve(true));
        }
      } catch {
        // Whatever holds the socket's name, it is no sidecar of this protocol.
        socket.destroy();
      }
    });
    socket.on('error', () => resolve(false)).on('close', () => resolve(false));
  });
}

/** Tells the sidecar that Kali is running, and returns whether it answered. */
export const announce = (socketPath: string): Promise<boolean> =>
  tellSidecar(socketPath, { type: 'announce', network: networkNamespace() }, 'hello');
