import { Packr, Unpackr } from 'msgpackr/index-no-eval';
import { CaptureError } from '../../base/errors.js';

const PROTOCOL_VERSION = 1;
const MAX_FRAME_BYTES = 16 * 1024;
/** Linux's limit for one argument, and so for any command that sshd can start. */
export const MAX_COMMAND_BYTES = 128 * 1024;
const HEADER_BYTES = 4;

const CODEC = { useRecords: false, mapsAsObjects: true, structuredClone: false, int64AsType: 'number' } as const;
const packr = new Packr(CODEC);

export function encodeFrame(message: object): Buffer {
  const body = packr.pack({ v: PROTOCOL_VERSION, ...message });
  const frame = Buffer.allocUnsafe(HEADER_BYTES + body.length);
  frame.writeUInt32BE(body.length);
  frame.set(body, HEADER_BYTES);
  return frame;
}

function decodeBody(body: Buffer): object {
  let decoded: unknown;
  try {
    // A decoder remembers record definitions, so none is shared between frames.
    decoded = new Unpackr(CODEC).unpack(body);
  } catch {
    throw new CaptureError('BAD_FRAME', 'the frame is not one MessagePack value');
  }
  const { v, ...message } = Object(decoded) as { v?: unknown };
  if (v !== PROTOCOL_VERSION) throw new CaptureError('BAD_VERSION', `frames must be maps with v=${PROTOCOL_VERSION}`);
  return message;
}

/** Cuts a byte stream into frames. It never holds more than one frame and one read. */
export class FrameReader {
  private buffered: Buffer = Buffer.alloc(0);

  *push(bytes: Buffer): Generator<object> {
    this.buffered = Buffer.concat([this.buffered, bytes]);
    while (this.buffered.length >= HEADER_BYTES) {
      const length = this.buffered.readUInt32BE();
      if (length > MAX_FRAME_BYTES) {
        throw new CaptureError('FRAME_TOO_LARGE', `a frame holds at most ${MAX_FRAME_BYTES} bytes, not ${length}`);
      }
      if (this.buffered.length < HEADER_BYTES + length) return;
      const body = this.buffered.subarray(HEADER_BYTES, HEADER_BYTES + length);
      this.buffered = this.buffered.subarray(HEADER_BYTES + length);
      yield decodeBody(body);
    }
  }
}
