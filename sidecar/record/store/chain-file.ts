import type { KeyObject } from 'node:crypto';
import { iso } from '../../base/clock.js';
import { CHAIN_START, extendChain, type ChainHead } from '../../evidence/chain.js';
import type { Digest } from '../../evidence/schema.js';
import { EvidenceFile, lengthOf } from './file.js';
import type { Storage } from './storage.js';

/** Writes a signed chain. Lines that the disk refuses wait in memory, in order. */
export class ChainFile<Entry extends object> {
  /** The head of the lines that are in the file. `head` also counts those that wait. */
  written: ChainHead;
  private waiting: Buffer[] = [];

  constructor(
    readonly file: EvidenceFile,
    private readonly storage: Storage,
    private readonly key: KeyObject,
    public head: ChainHead = CHAIN_START,
  ) {
    this.written = head;
  }

  get isBlocked(): boolean {
    return this.waiting.length > 0;
  }

  /** Adds a line without writing it yet. */
  queue(entry: Entry, at = iso()): void {
    const [line, head] = extendChain(this.head, at, entry, this.key);
    this.head = head;
    this.waiting.push(line);
  }

  /** What the file's digest will be once every line is in it. */
  finalDigest(): Digest {
    return this.file.digest(this.waiting);
  }

  /** Returns whether the whole chain is now in the file. */
  flush(): boolean {
    const { file, waiting } = this;
    if (waiting.length === 0) return true;
    if (!this.storage.essential(() => EvidenceFile.appendAll([[file, waiting]]), lengthOf(waiting))) return false;
    [this.waiting, this.written] = [[], this.head];
    this.storage.syncer.mark(file.path);
    return true;
  }
}
