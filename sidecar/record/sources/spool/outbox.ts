import { addTo } from '../../../base/groups.js';
import { FILES } from '../../../evidence/layout.js';
import { UnownedRecords } from '../../store/unowned-records.js';
import type { Volume } from '../../store/volume.js';
import type { Owner } from '../source.js';

const bytesOf = (text: string): Buffer => Buffer.from(text, 'latin1');

/** Gathers one read's records by owner, so that each file gets one write. */
export class Outbox {
  private readonly waiting = new Map<Owner, string[]>();
  private readonly unowned: UnownedRecords;

  constructor(
    private readonly source: 'audit' | 'pacct',
    private readonly volume: Volume,
  ) {
    this.unowned = new UnownedRecords(source, volume.unowned, volume.storage);
  }

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  /** `record` is latin1, a character for each byte. */
  add(owner: Owner, record: string): void {
    addTo(this.waiting, owner, record);
  }

  write(): void {
    for (const [owner, records] of this.waiting) {
      if (typeof owner === 'object')
        owner.write(this.source, records.length, [FILES[this.source], [bytesOf(records.join(''))]]);
      else this.unowned.append(records.map(bytesOf), owner, this.volume.handedOver.get(this.source));
    }
    this.waiting.clear();
  }
}
