// The recorder's thread. All that the relay's thread has to say comes in one stream, which is read here and nowhere else.
import { readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { deserialize } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { codeOf, messageOf } from '../../base/errors.js';
import { createLog } from '../../base/log.js';
import type { Settings } from '../../options/settings.js';
import { Volume } from '../store/volume.js';
import { Recorder, TICK_MS, type RecorderStatus } from './recorder.js';
import { Stream } from './stream.js';

/** Room goes back to the relay after each batch, and a batch stays in the processor's cache for its hash. */
const BATCH_BYTES = 512 * 1024;

export interface ThreadData {
  settings: Settings;
  memory: SharedArrayBuffer;
}

export type Method = Exclude<keyof Recorder, 'terminal'>;

/** A call of one of the Recorder's methods. With no id, it wants no answer. */
export interface Call {
  id?: number;
  method: Method;
  args: unknown[];
}

export type Report =
  | { status: RecorderStatus; threadId: number }
  | { restart: string }
  | { id: number; result: unknown }
  | { id: number; error: { code: string; message: string } };

const { settings, memory } = workerData as ThreadData;
const stream = new Stream(memory);
const threadId = Number(basename(readlinkSync('/proc/thread-self')));
const report = (message: Report): void => parentPort!.postMessage(message);
const reportStatus = (): void => report({ status: recorder.status(), threadId });

function answer({ id, method, args }: Call): void {
  const result = (recorder[method] as (...args: unknown[]) => unknown)(...args);
  if (id === undefined) return;
  void Promise.resolve(result).then(
    (result) => report({ id, result }),
    (error) => report({ id, error: { code: codeOf(error) ?? 'FAILED', message: messageOf(error) } }),
  );
}

function readStream(): void {
  const { terminal } = recorder;
  for (let waiting = stream.used; waiting > 0;) {
    const size = stream.read(Math.min(waiting, BATCH_BYTES), (handle, kind, atUs, bytes) => {
      if (kind !== 'call') return terminal.add(handle, kind, atUs, bytes);
      terminal.commit();
      // A copy, because the arguments outlive their place in the stream.
      answer(deserialize(Buffer.from(bytes)) as Call);
    });
    terminal.commit();
    stream.release(size);
    waiting -= size;
  }
}

const log = createLog('recorder', settings.logLevel);
const recorder = new Recorder(settings, log, await Volume.open(settings, log), {
  isBehind: () => stream.holdsCalls,
  restart: (reason) => report({ restart: reason }),
  stateChanged: () => queueMicrotask(reportStatus),
});
let ticks = 0;
setInterval(() => {
  readStream();
  recorder.tick();
  if (++ticks % 2 === 0) reportStatus();
}, TICK_MS);
reportStatus();
stream.onWake(readStream);
