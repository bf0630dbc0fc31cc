import { rm } from 'node:fs/promises';
import { clock } from '../../base/clock.js';
import { FILE_MODE } from '../../evidence/layout.js';
import { coalesced } from '../sources/coalesced.js';
import { BEAT_MS, type WitnessStatus } from '../sources/spool/status.js';
import { replaceFile } from '../../base/replace-file.js';

/** Writes the status off the main thread. On a stalled or full disk it goes stale, which the sidecar reports. */
export class StatusFile {
  /** Gives the present status. Undefined until the witness has started. */
  read?: () => Omit<WitnessStatus, 'beatUs'>;
  private last = { text: '', beatUs: 0 };
  private isRemoved = false;
  private readonly write = coalesced(() =>
    this.writeIfDue().then(
      () => undefined,
      (error: Error) => error,
    ),
  );

  constructor(private readonly path: string) {}

  /** Settles once the file says what is true now, and fails if it cannot. */
  readonly publish = async (): Promise<void> => {
    const error = await this.write();
    if (error) throw error;
  };

  /** Writes if the status has changed, or a heartbeat is due. */
  refresh(): void {
    if (!this.write.busy()) void this.write();
  }

  async remove(): Promise<void> {
    this.isRemoved = true;
    await this.write();
  }

  private async writeIfDue(): Promise<void> {
    if (this.isRemoved) return rm(this.path, { force: true });
    if (!this.read) throw new Error('the witness is still starting');
    // The time is read first, because a sidecar relies on the kernel's `lost` counter being no older than it.
    const [beatUs, status] = [clock.monotonicUs(), this.read()];
    const text = JSON.stringify(status);
    if (text === this.last.text && beatUs - this.last.beatUs < BEAT_MS * 1000) return;
    await replaceFile(this.path, JSON.stringify({ beatUs, ...status }), FILE_MODE);
    this.last = { text, beatUs };
  }
}
