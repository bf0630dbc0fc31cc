import { statSync } from 'node:fs';
import { connect } from 'node:net';
import { encodeFrame } from './frames.js';

const ANSWER_LIMIT_MS = 1000;

export const networkNamespace = (): number => statSync('/proc/self/ns/net').ino;

/** Tells the sidecar that Kali is running, and returns whether it answered. */
export function announce(socketPath: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(socketPath).setTimeout(ANSWER_LIMIT_MS, () => socket.destroy());
    socket.once('data', () =>
      socket.end(encodeFrame({ type: 'announce', network: networkNamespace() }), () => resolve(true)),
    );
    socket.on('error', () => resolve(false)).on('close', () => resolve(false));
  });
}
