import { watch, type FSWatcher } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { codeOf } from '../../base/errors.js';
import type { Logger } from '../../base/log.js';
import { endOf, Follower, SpoolPosition } from '../sources/spool/follower.js';
import { SPOOL } from '../sources/spool/status.js';
import { Note } from '../store/note.js';
import type { Epoch } from './epoch.js';
import { SpoolFile, type LogFormat } from './spool.js';

const RETRY_MS = 50;
/** In case the folder's events do not come. */
const IDLE_MS = 250;
/**
 * Waking for each record of a flood would cost more than the copy. Past the format's `floodBytes` in `withinMs`, the
 * copier sleeps `gatherMs` between batches.
 */
const FLOOD = { withinMs: 50, gatherMs: 10 };
/** After a batch this large, more is waiting. */
const BEHIND_BYTES = 384 * 1024;

/** Saved before each write. What the spool has grown by since then tells a restarted witness how far that write got. */
const Progress = z.object({ log: z.string(), from: SpoolPosition, inode: z.number(), size: z.number() });

export interface CopySpec {
  format: LogFormat;
  /** The log that auditd or the kernel writes. */
  log: string;
  spool: string;
  /** A folder in memory that outlasts a restart. */
  notes: string;
  epoch: Epoch;
  /** Sees each batch of records before the spool does. */
  inspect(records: Buffer): void | Promise<void>;
  /** Called if records left the log before they were copied. */
  onGap(): void;
}

/** Copies a log into the spool: whole records, in order, each once. While the spool takes nothing, they wait in the log. */
export class Copier {
  /** Where the next batch begins. It is the log's end until `resume` or a caller moves it. */
  readonly position: SpoolPosition;
  /** Why the log cannot be read. */
  failure?: Error;
  private readonly file: SpoolFile;
  private readonly progress: Note<z.infer<typeof Progress>>;
  private watcher?: FSWatcher;
  private wake?: () => void;
  private stopping = false;
  private finished = Promise.resolve(true);

  constructor(
    private readonly spec: CopySpec,
    private readonly logger: Logger,
  ) {
    const { format, log, spool } = spec;
    this.position = endOf(log, format.recordBytes);
    this.file = new SpoolFile(join(spool, SPOOL[format.name]), format);
    this.progress = new Note(join(spec.notes, `${format.name}-progress`), Progress);
  }

  /** Goes on from where this witness was killed. False if that cannot be told. */
  async resume(): Promise<boolean> {
    const last = this.progress.stored;
    if (last?.log !== this.spec.log) return false;
    await this.file.open();
    if (last.inode !== this.file.inode || last.size > this.file.size || !(await this.file.endsWhole())) return false;
    Object.assign(this.position, { file: last.from.file, offset: last.from.offset + this.file.size - last.size });
    return true;
  }

  /** Goes on from where another witness stopped in the same log. False if the log is another. */
  continueFrom(position: SpoolPosition | undefined): boolean {
    if (position?.file !== this.position.file) return false;
    this.position.offset = position.offset;
    return true;
  }

  start(): void {
    this.finished = this.run();
  }

  /** Copies what is left. False if the spool would not take it. */
  async stop(): Promise<boolean> {
    this.stopping = true;
    this.wake?.();
    const complete = await this.finished;
    await this.file.close();
    this.progress.close();
    return complete;
  }

  private async run(): Promise<boolean> {
    const follower = new Follower(this.spec.log, this.position, this.spec.onGap);
    let recent = { sinceMs: 0, bytes: 0 };
    let floodedMs = -Infinity;
    try {
      await this.write(Buffer.alloc(0), this.position);
      for (;;) {
        const isLast = this.stopping;
        const batch = this.take(follower);
        const nowMs = performance.now();
        if (nowMs - recent.sinceMs > FLOOD.withinMs) recent = { sinceMs: nowMs, bytes: 0 };
        if ((recent.bytes += batch?.records.length ?? 0) > this.spec.format.floodBytes) floodedMs = nowMs;
        const isFlood = nowMs - floodedMs < FLOOD.withinMs;
        if (isFlood) this.unwatch();
        if (batch) {
          await this.spec.inspect(batch.records);
          await this.write(batch.records, batch.from);
        }
        if (batch && batch.records.length > BEHIND_BYTES) continue;
        if (isLast) return true;
        if (isFlood) await sleep(FLOOD.gatherMs);
        else if (!batch) await this.untilChange();
      }
    } catch (error) {
      if (!this.stopping) this.failure = error as Error;
      return false;
    } finally {
      this.unwatch();
      follower.close();
    }
  }

  private take(follower: Follower): { records: Buffer; from: SpoolPosition } | undefined {
    let batch: ReturnType<Copier['take']>;
    const consume = (bytes: Buffer): number => {
      const length = this.spec.format.whole(bytes);
      if (length > 0) batch = { records: bytes.subarray(0, length), from: { ...this.position } };
      return length;
    };
    while (!batch && follower.pull(consume));
    return batch;
  }

  /** After a failure it goes on from the byte at which the disk stopped. The first write is empty, and readies the file. */
  private async write(records: Buffer, from: SpoolPosition): Promise<void> {
    const { file, spec } = this;
    for (let written = 0, hasWarned = false; ;) {
      try {
        await spec.epoch.announce();
        await file.open();
        if (written === 0) {
          if (file.size >= spec.format.fileBytes || (records.length === 0 && !(await file.endsWhole())))
            await file.rotate();
          this.progress.save({ log: spec.log, from, inode: file.inode, size: file.size });
        }
        while (written < records.length) written += await file.append(records.subarray(written));
        return;
      } catch (error) {
        if (this.stopping) throw error;
        if (!hasWarned && codeOf(error)) this.logger.warn({ code: codeOf(error) }, 'the spool takes no records');
        hasWarned = true;
        await sleep(RETRY_MS);
      }
    }
  }

  /** A new watcher has missed earlier changes, so this then returns at once, and the caller reads again. */
  private async untilChange(): Promise<void> {
    if (!this.watcher) return void (this.watcher = watch(dirname(this.spec.log), () => this.wake?.()));
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => (timer = setTimeout((this.wake = resolve), IDLE_MS)));
    clearTimeout(timer);
  }

  private unwatch(): void {
    this.watcher?.close();
    this.watcher = undefined;
  }
}
