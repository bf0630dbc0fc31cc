import { serialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { clock, iso } from '../../base/clock.js';
import { CaptureError, codeOf } from '../../base/errors.js';
import { SOURCES } from '../../evidence/layout.js';
import type { Recorder, RecorderStatus } from '../recorder/recorder.js';
import { Stream } from '../recorder/stream.js';
import type { Call, Method, Report, ThreadData } from '../recorder/thread.js';
import type { Settings } from '../../options/settings.js';

const STALLED_AFTER_MS = 2000;
const RETRY_MS = 1;

type Result<Name extends Method> = Awaited<ReturnType<Recorder[Name]>>;

/** The relay's side of the recorder's thread. */
export class RecorderLink {
  onStatus?: () => void;
  private wantRestart!: (reason: string) => void;
  /** Settles with the reason if the recorder wants the daemon started again. */
  readonly restartWanted = new Promise<string>((resolve) => (this.wantRestart = resolve));
  readonly stream = new Stream();
  /** The kernel's id of the thread, once it has started. */
  threadId = 0;
  /** Calls that wait for room in the stream. */
  private readonly backlog: Buffer[] = [];
  private readonly pending = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  private lastId = 0;
  private heardUs = clock.monotonicUs();
  private latest?: RecorderStatus;

  constructor(settings: Settings) {
    const workerData: ThreadData = { settings, memory: this.stream.memory };
    const worker = new Worker(new URL('./recorder.js', import.meta.url), { workerData });
    worker.on('message', (report: Report) => this.receive(report));
    worker.on('error', (error: Error) => {
      // Once it runs, a recorder that fails takes the process along: the wrappers take over, and the next boot seals.
      if (this.latest || this.pending.size === 0) throw error;
      for (const { reject } of this.pending.values())
        reject(new CaptureError(codeOf(error) ?? 'FAILED', error.message));
    });
  }

  /** Whether calls are waiting. No terminal bytes may be written then: they would overtake the calls. */
  get isBackedUp(): boolean {
    return this.backlog.length > 0;
  }

  get stalled(): boolean {
    return clock.monotonicUs() - this.heardUs > STALLED_AFTER_MS * 1000;
  }

  get status(): RecorderStatus {
    return this.stalled ? this.stalledStatus : this.latest!;
  }

  /** The last report, with a stall counted against every source. */
  get stalledStatus(): RecorderStatus {
    const since = iso(clock.wallMs() - (clock.monotonicUs() - this.heardUs) / 1000);
    const stall = {
      state: 'degraded',
      reason: 'disk-stalled',
      cause: 'the recorder does not answer: writes to the volume may have stalled',
      since,
    };
    return {
      ...this.latest!,
      sources: Object.fromEntries(SOURCES.map((name) => [name, stall])) as RecorderStatus['sources'],
    };
  }

  async start(): Promise<Result<'start'>> {
    const started = await this.ask('start');
    this.latest = await this.ask('status');
    return started;
  }

  tell<Name extends Method>(method: Name, ...args: Parameters<Recorder[Name]>): void {
    this.send({ method, args });
  }

  ask<Name extends Method>(method: Name, ...args: Parameters<Recorder[Name]>): Promise<Result<Name>> {
    this.send({ id: ++this.lastId, method, args });
    return new Promise((resolve, reject) => this.pending.set(this.lastId, { resolve, reject }));
  }

  private send(call: Call): void {
    if (this.backlog.push(serialize(call)) === 1) this.writeBacklog();
  }

  private writeBacklog(): void {
    for (let call; (call = this.backlog[0]) && this.stream.roomAfter(call.length) >= 0; this.backlog.shift()) {
      this.stream.write(0, 'call', 0, call.length, (target) => target.set(this.backlog[0]!));
    }
    this.stream.wake();
    if (this.isBackedUp) setTimeout(() => this.writeBacklog(), RETRY_MS);
  }

  private receive(report: Report): void {
    this.heardUs = clock.monotonicUs();
    if ('restart' in report) return this.wantRestart(report.restart);
    if ('status' in report) {
      this.threadId = report.threadId;
      this.latest &&= report.status;
      return this.onStatus?.();
    }
    const caller = this.pending.get(report.id)!;
    this.pending.delete(report.id);
    if ('error' in report) caller.reject(new CaptureError(report.error.code, report.error.message));
    else caller.resolve(report.result as never);
  }
}
