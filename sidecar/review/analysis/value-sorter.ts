import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pack, unpack, weigh } from './packing.js';

const MAX_HELD_BYTES = 8 * 1024 * 1024;

type Compare<Value> = (a: Value, b: Value) => number;

/** Sorted values. `rest` is not read until `head` has been given, so runs that do not overlap take no memory together. */
interface Run<Value> {
  head: Value;
  rest: Iterator<Value, undefined>;
  /** The most memory that reading it takes. */
  bytes: number;
  /** Rises with each run, so that equal values keep their order. */
  number: number;
}

/** It has no name by the time that it has content, so nothing is left behind however the process ends. */
export function openUnnamedFile(): number {
  const folder = mkdtempSync(join(tmpdir(), 'aptl-capture-'));
  const fd = openSync(join(folder, 'file'), 'wx+');
  rmSync(folder, { recursive: true });
  return fd;
}

function* merge<Value>(runs: Run<Value>[], compare: Compare<Value>): Generator<Value, undefined> {
  const order = (a: Run<Value>, b: Run<Value>): number => compare(a.head, b.head) || a.number - b.number;
  // A sorted array is a heap.
  const heap = runs.sort(order);
  while (heap.length > 0) {
    let run = heap[0]!;
    yield run.head;
    const next = run.rest.next();
    if (!next.done) run.head = next.value;
    else run = heap.pop()!;
    if (heap.length === 0) return;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && order(heap[child + 1]!, heap[child]!) < 0) child++;
      if (order(run, heap[child]!) < 0) break;
      heap[at] = heap[child]!;
      at = child;
    }
    heap[at] = run;
  }
}

/**
 * Sorts any number of values in bounded memory. Equal ones keep their order. A value holds only what JSON can, and is not
 * changed once it has been added. It comes back as it is, or as a copy without its undefined members.
 */
export class ValueSorter<Value> {
  private unsorted: Value[] = [];
  private unsortedBytes = 0;
  /** The first runs stay in memory. */
  private readonly held: Run<Value>[] = [];
  private heldBytes = 0;
  /** The others, by how often their values have been merged. */
  private readonly spilled: Run<Value>[][] = [];
  private runCount = 0;
  private file: { fd: number; size: number } | undefined;
  private readonly limits: { run: number; block: number; merged: number };

  constructor(
    private readonly compare: Compare<Value>,
    private readonly maxHeldBytes = MAX_HELD_BYTES,
  ) {
    this.limits = { run: maxHeldBytes / 4, block: maxHeldBytes / 64, merged: maxHeldBytes * 8 };
  }

  add(value: Value): void {
    const bytes = weigh(value);
    // A large value is a run by itself, so that the values of any other run are much of a size.
    if (bytes >= this.limits.block) this.endRun();
    this.unsorted.push(value);
    if ((this.unsortedBytes += bytes) >= this.limits.run || bytes >= this.limits.block) this.endRun();
  }

  /** It can be read once. */
  *sorted(): Generator<Value, undefined> {
    this.endRun(true);
    try {
      yield* merge([...this.held.splice(0), ...this.spilled.splice(0).flat()], this.compare);
    } finally {
      if (this.file) closeSync(this.file.fd);
    }
  }

  private endRun(isLast = false): void {
    const { unsorted, unsortedBytes: bytes } = this;
    if (unsorted.length === 0) return;
    [this.unsorted, this.unsortedBytes] = [[], 0];
    const rest = unsorted.sort(this.compare).values();
    if (isLast || (this.heldBytes += bytes) <= this.maxHeldBytes)
      this.held.push({ head: rest.next().value!, rest, bytes, number: this.runCount++ });
    else this.spill(rest, 0, () => bytes / unsorted.length);
  }

  private spill(values: IterableIterator<Value>, level: number, bytesOf: (value: Value) => number): void {
    const head = values.next().value as Value;
    const blocks: [position: number, length: number][] = [];
    let [block, bytes, most] = [[] as Value[], 0, 0];
    for (const value of values) {
      block.push(value);
      most = Math.max(most, (bytes += bytesOf(value)));
      if (bytes < this.limits.block) continue;
      blocks.push(this.write(block));
      [block, bytes] = [[], 0];
    }
    if (block.length > 0) blocks.push(this.write(block));
    const runs = (this.spilled[level] ??= []);
    runs.push({ head, rest: this.read(blocks), bytes: Math.max(most, bytesOf(head)), number: this.runCount++ });
    if (runs.length > 1 && runs.reduce((sum, run) => sum + run.bytes, 0) > this.limits.merged)
      this.spill(merge(runs.splice(0), this.compare), level + 1, weigh);
  }

  private write(block: Value[]): [position: number, length: number] {
    const file = (this.file ??= { fd: openUnnamedFile(), size: 0 });
    const bytes = pack(block);
    writeFileSync(file.fd, bytes);
    return [(file.size += bytes.length) - bytes.length, bytes.length];
  }

  private *read(blocks: [position: number, length: number][]): Generator<Value, undefined> {
    for (const [position, length] of blocks) {
      const bytes = Buffer.allocUnsafe(length);
      readSync(this.file!.fd, bytes, { position });
      yield* unpack(bytes) as Value[];
    }
  }
}
