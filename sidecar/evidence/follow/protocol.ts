// What `watch` and the sender in the sidecar say to each other. Each request is answered by one batch of messages, so a
// slow reader gets fewer and larger batches, and nothing piles up in the sidecar. The sender begins with an empty batch.
import { createHash } from 'node:crypto';
import { readSync } from 'node:fs';
import { OLDER_JOURNAL, SEGMENT_FOLDERS } from '../layout.js';

export const SEND_VERB = 'send-evidence';
export const MAX_CHUNK_BYTES = 256 * 1024;
const TAIL_BYTES = 256;

/** The volume's own folders that hold no sessions. */
export const SHARED_FOLDERS = [OLDER_JOURNAL, ...SEGMENT_FOLDERS];

/** A file that the mirror has already. These lines come before the first request. */
export type Held = [path: string, size: number, tail: string];

export interface Request {
  runs: string[];
  /** How long to wait for something to send. With 0, all that may have changed is looked at. */
  waitMs: number;
}

/** A line of JSON. `length` bytes follow it, and from 0 they begin the file again. `now` ends a batch. */
export type Message = { path: string; from: number; length: number } | { removed: string } | { now: number };

export const lineOf = (value: Held | Request | Message): string => `${JSON.stringify(value)}\n`;

/** Tells a file that has grown from one that was cut and written again, as after a crash. */
export function tailOf(fd: number, size: number): string {
  const bytes = Buffer.alloc(Math.min(size, TAIL_BYTES));
  readSync(fd, bytes, 0, bytes.length, size - bytes.length);
  return createHash('sha256').update(bytes).digest('base64url').slice(0, 16);
}
