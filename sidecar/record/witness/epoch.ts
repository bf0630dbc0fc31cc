import { randomHex } from '../../linux/process.js';

/** A random name for an interval of unbroken recording. A sidecar that sees the name change writes a gap. */
export class Epoch {
  value = randomHex(8);
  private published = this.value;

  constructor(private readonly publish: () => Promise<void>) {}

  inherit(value: string): void {
    this.published = this.value = value;
  }

  renew(): void {
    this.value = randomHex(8);
  }

  /**
   * A sidecar reads the status when its marker arrives, so a new epoch must be in the spool before any later record is.
   */
  async announce(): Promise<void> {
    const { value } = this;
    if (value !== this.published) await this.publish();
    this.published = value;
  }
}
