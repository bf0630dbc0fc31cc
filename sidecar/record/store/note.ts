import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import type * as z from 'zod';
import { FILE_MODE } from '../../evidence/layout.js';
import { allocate } from '../../linux/descriptors.js';

/**
 * A small value on the state volume that changes often. It is overwritten in place, by one write that ends in a
 * newline: ext4 would answer each rename over the old file with a disk write.
 */
export class Note<Value> {
  /** What the last process saved: undefined if nothing, and null if it cannot be read. */
  readonly stored: Value | undefined | null;
  private readonly fd: number;

  /** `heldBytes` are allocated ahead, so that a value up to that size can be saved on a full disk. */
  constructor(path: string, schema: z.ZodType<Value>, heldBytes = 0) {
    this.fd = openSync(path, constants.O_RDWR | constants.O_CREAT, FILE_MODE);
    if (heldBytes > 0) allocate(this.fd, heldBytes);
    const [line] = readFileSync(this.fd, 'utf8').split('\n', 1);
    try {
      this.stored = line ? schema.parse(JSON.parse(line)) : undefined;
    } catch {
      this.stored = null;
    }
  }

  close(): void {
    closeSync(this.fd);
  }

  save(value: Value): void {
    try {
      writeSync(this.fd, `${JSON.stringify(value)}\n`, 0);
    } catch {
      // On a full disk the old value stays. The next boot then repeats some records, or discloses a gap.
    }
  }
}
