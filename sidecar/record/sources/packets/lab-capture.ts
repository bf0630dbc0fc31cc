import { statSync } from 'node:fs';
import { join } from 'node:path';
import { EvidenceFile } from '../../store/file.js';
import { stampOf } from '../../../evidence/layout.js';
import type { SourceContext } from '../source.js';
import { dropSecond, PcapWriter, type Segment } from './segments.js';

/** The runs that may have a segment open. */
const MAX_OPEN = 16;

/**
 * Writes `_pcap/`. It holds the packets that no session can own, and, in separate segments for each run, those of jobs
 * that outlived their sessions.
 */
export class LabCapture {
  private readonly finished: Segment[];
  /** By run, the one that was used longest ago first. */
  private readonly writers = new Map<string | undefined, PcapWriter>();
  private last?: { run: string | undefined; writer: PcapWriter };

  constructor(
    private readonly context: Pick<SourceContext, 'settings' | 'volume'>,
    private readonly header: () => Buffer,
  ) {
    const { storage, unowned } = context.volume;
    this.finished = unowned.segments('packets').map((name): Segment => {
      const path = join(storage.root, name);
      const { size, mtimeMs } = statSync(path);
      const digest = () => EvidenceFile.resume(path).close().digest();
      return { name, size, digest, count: 'unknown', fromMs: stampOf(name), toMs: mtimeMs };
    });
  }

  writerFor(run: string | undefined): PcapWriter {
    if (this.last && this.last.run === run) return this.last.writer;
    const writer = this.writers.get(run) ?? this.newWriter(run);
    this.writers.delete(run);
    this.writers.set(run, writer);
    this.last = { run, writer };
    return writer;
  }

  /**
   * Keeps the folder within its limit. Each boot and each run starts a segment, so the limit is in bytes and not in
   * files.
   */
  trim(): void {
    const { settings, volume } = this.context;
    const limit = settings.pcapSegments * settings.pcapSegmentSize;
    let size = [...this.finished, ...this.writers.values()].reduce((sum, { size }) => sum + size, 0);
    for (const [run, writer] of this.writers) {
      const isLeftOver = this.writers.size > MAX_OPEN;
      while (size > limit && this.finished.length > 1) size -= dropSecond(volume.unowned, this.finished).size;
      if (writer === this.last?.writer || (size <= limit && !isLeftOver)) continue;
      writer.finish();
      this.writers.delete(run);
    }
  }

  private newWriter(run: string | undefined): PcapWriter {
    const { unowned, storage } = this.context.volume;
    return new PcapWriter(unowned, storage, {
      segmentBytes: this.context.settings.pcapSegmentSize,
      finished: (segment) => this.finished.push(segment),
      begin: () => {
        const name = unowned.nextName('packets');
        return { name, file: unowned.create(name, this.header(), run) };
      },
    });
  }
}
