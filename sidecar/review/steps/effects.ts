import { pack, unpack, weigh } from '../analysis/packing.js';
import type { KindName, ReviewEvent } from '../kinds/list.js';
import type { ByteRange, TextStore } from './text-store.js';

/** An event as one step's. It is `late` if it came after the step had ended. */
export type Effect = ReviewEvent;

/** Of all steps together. More than this goes to the store. */
const MAX_HELD_BYTES = 512 * 1024;
/** Most effects are file changes, and the kernel bounds the length of a path. */
const FILE_CHANGE_BYTES = 1024;

/** Effects of one step and one kind. */
interface Batch {
  held: Effect[];
  /** Where they are, packed, once they are no longer held. */
  range?: ByteRange;
}

/** A step's effects. Each kind is kept apart, so that a reader of connections need not unpack the file changes. */
export class Effects {
  /** The kind of each, in the order of their times. */
  readonly kinds: KindName[] = [];
  readonly batches: Partial<Record<KindName, Batch[]>> = {};
  fileChanges = 0;

  get length(): number {
    return this.kinds.length;
  }
}

/** Keeps any number of effects, with few of them in memory. */
export class EffectStore {
  private open: Batch[] = [];
  private heldBytes = 0;

  /** A step's file changes past `mostFileChanges` are counted, but cannot be read. */
  constructor(
    private readonly store: TextStore,
    private readonly mostFileChanges = Infinity,
  ) {}

  add(effects: Effects, effect: Effect): void {
    effects.kinds.push(effect.kind);
    if (effect.kind === 'file' && ++effects.fileChanges > this.mostFileChanges) return;
    const batches = (effects.batches[effect.kind] ??= []);
    let batch = batches.at(-1);
    if (!batch || batch.range) {
      batches.push((batch = { held: [], range: undefined }));
      this.open.push(batch);
    }
    batch.held.push(effect);
    this.heldBytes += effect.kind === 'file' ? FILE_CHANGE_BYTES : weigh(effect);
    if (this.heldBytes >= MAX_HELD_BYTES) this.flush();
  }

  /** In the order in which they were added. */
  *read({ kinds, batches }: Effects, wanted?: readonly KindName[]): Generator<Effect> {
    const readers: Partial<Record<KindName, Iterator<Effect>>> = {};
    for (const kind of kinds) {
      if (wanted && !wanted.includes(kind)) continue;
      const next = (readers[kind] ??= this.readBatches(batches[kind] ?? [])).next();
      if (!next.done) yield next.value;
    }
  }

  private *readBatches(batches: Batch[]): Generator<Effect> {
    for (const { held, range } of batches) yield* range ? (unpack(this.store.read([range])) as Effect[]) : held;
  }

  private flush(): void {
    for (const batch of this.open) {
      batch.range = this.store.add(pack(batch.held));
      batch.held = [];
    }
    this.open = [];
    this.heldBytes = 0;
  }
}
