import { Worker } from 'node:worker_threads';
import { clock, iso } from '../clock.js';
import { CaptureError, codeOf } from '../errors.js';
import { SOURCES } from '../evidence/layout.js';
import type { Recorder, RecorderStatus } from '../recorder/recorder.js';
import type { Call, Report, ThreadData } from '../recorder/thread.js';

const STALLED_AFTER_MS = 2000;

type Result<Method extends keyof Recorder> = Awaited<ReturnType<Recorder[Method]>>;

/** The relay's side of the recorder's thread. */
export class RecorderLink {
  onStatus?: () => void;
  private readonly worker: Worker;
  private readonly pending = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  private lastId = 0;
  private heardUs = clock.monotonicUs();
  private latest?: RecorderStatus;

  constructor(workerData: ThreadData) {
    this.worker = new Worker(new URL('./recorder.js', import.meta.url), {
      workerData,
    });
    this.worker.on('message', (report: Report) => this.receive(report));
    this.worker.on('error', (error: Error) => {
      // Once it runs, a recorder that fails takes the process along: the wrappers take over, and the next boot seals.
      if (this.latest || this.pending.size === 0) throw error;
      for (const { reject } of this.pending.values())
        reject(new CaptureError(codeOf(error) ?? 'FAILED', error.message));
    });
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
    const stall = { state: 'degraded', reason: 'disk-stalled', cause: 'writes to the volume do not return', since };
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

  tell<Method extends keyof Recorder>(method: Method, ...args: Parameters<Recorder[Method]>): void {
    this.worker.postMessage({ method, args } satisfies Call);
  }

  ask<Method extends keyof Recorder>(method: Method, ...args: Parameters<Recorder[Method]>): Promise<Result<Method>> {
    this.worker.postMessage({ id: ++this.lastId, method, args } satisfies Call);
    return new Promise((resolve, reject) => this.pending.set(this.lastId, { resolve, reject }));
  }

  private receive(report: Report): void {
    this.heardUs = clock.monotonicUs();
    if ('status' in report) {
      this.latest &&= report.status;
      return this.onStatus?.();
    }
    const caller = this.pending.get(report.id)!;
    this.pending.delete(report.id);
    if ('error' in report) caller.reject(new CaptureError(report.error.code, report.error.message));
    else caller.resolve(report.result as never);
  }
}
