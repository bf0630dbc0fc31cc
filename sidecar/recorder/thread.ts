// The recorder's thread: it runs the Recorder's methods for the relay's thread, and reports its status.
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { codeOf, messageOf } from '../errors.js';
import { createLog } from '../log.js';
import type { Settings } from '../settings.js';
import { Ring } from '../sources/terminal/ring.js';
import { Volume } from '../store/volume.js';
import { Recorder, TICK_MS, type RecorderStatus } from './recorder.js';

export interface ThreadData {
  settings: Settings;
  memory: SharedArrayBuffer;
}

/** A call with no id wants no answer. */
export interface Call {
  id?: number;
  method: keyof Recorder;
  args: unknown[];
}

export type Report =
  | { status: RecorderStatus }
  | { id: number; result: unknown }
  | { id: number; error: { code: string; message: string } };

const { settings, memory } = workerData as ThreadData;
const port = parentPort!;
const report = (message: Report): void => port.postMessage(message);
const reportStatus = (): void => report({ status: recorder.status() });
const drains: Call[] = [];

function handle({ id, method, args }: Call): void {
  const result = (recorder[method] as (...args: unknown[]) => unknown)(...args);
  if (id === undefined) return;
  void Promise.resolve(result).then(
    (result) => report({ id, result }),
    (error) => report({ id, error: { code: codeOf(error) ?? 'FAILED', message: messageOf(error) } }),
  );
}

/** Runs inside a source's read, so it leaves draining, which is such a read, for afterwards. */
function catchUp(): void {
  for (let next; (next = receiveMessageOnPort(port));) {
    const call = next.message as Call;
    if (call.method !== 'drain') handle(call);
    else if (drains.push(call) === 1) setImmediate(() => handle(drains.splice(0)[0]!));
  }
}

const log = createLog('recorder', settings.logLevel);
const recorder = new Recorder(settings, log, await Volume.open(settings), new Ring(memory), {
  catchUp,
  stateChanged: () => queueMicrotask(reportStatus),
});
port.on('message', handle);
let ticks = 0;
setInterval(() => {
  recorder.tick();
  if (++ticks % 2 === 0) reportStatus();
}, TICK_MS);
