import { FILES } from '../../evidence/layout.js';
import { Overflow } from '../../store/overflow.js';
import type { Recording } from '../../store/recording.js';
import type { Volume } from '../../store/volume.js';

/** Gathers one read's records by owner, so that each file gets one write. */
export class Outbox {
  private readonly waiting = new Map<Recording | undefined, Uint8Array[]>();
  private readonly overflow: Overflow;

  constructor(
    private readonly source: 'audit' | 'pacct',
    { unowned, storage }: Volume,
  ) {
    this.overflow = new Overflow(source, unowned, storage);
  }

  add(owner: Recording | undefined, record: Uint8Array): void {
    if (!this.waiting.get(owner)?.push(record)) this.waiting.set(owner, [record]);
  }

  write(): void {
    for (const [owner, records] of this.waiting) {
      if (owner) owner.write(this.source, records.length, [FILES[this.source], [Buffer.concat(records)]]);
      else this.overflow.append(records);
    }
    this.waiting.clear();
  }
}
