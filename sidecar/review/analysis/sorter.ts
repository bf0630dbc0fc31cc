import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { batched } from '../../base/batches.js';
import { LineSplitter } from '../../formats/lines.js';

const MAX_HELD_CHARACTERS = 4 * 1024 * 1024;
/** This many files are merged into one, so that reading them back takes few buffers. */
const MAX_MERGED = 32;
const READ_BYTES = 64 * 1024;

/** It has no name by the time that it has content, so nothing is left behind however the process ends. */
export function openUnnamedFile(): number {
  const folder = mkdtempSync(join(tmpdir(), 'aptl-capture-'));
  const fd = openSync(join(folder, 'file'), 'wx+');
  rmSync(folder, { recursive: true });
  return fd;
}

function spill(lines: Iterable<string>): number {
  const fd = openUnnamedFile();
  for (const batch of batched(lines, '\n')) writeFileSync(fd, batch);
  return fd;
}

function* readBack(fd: number): Generator<string> {
  const lines = new LineSplitter();
  try {
    for (let position = 0, length = 1; length > 0; position += length) {
      const chunk = Buffer.allocUnsafe(READ_BYTES);
      length = readSync(fd, chunk, { position });
      lines.push(chunk.subarray(0, length));
      for (let line; (line = lines.line()) !== undefined;) yield line;
    }
  } finally {
    closeSync(fd);
  }
}

function* merge(runs: Iterator<string>[]): Generator<string> {
  const heads: (string | undefined)[] = runs.map((run) => run.next().value);
  for (;;) {
    let first = 0;
    for (let index = 1; index < heads.length; index++) {
      if (heads[first] === undefined || heads[index]! < heads[first]!) first = index;
    }
    const line = heads[first];
    if (line === undefined) return;
    heads[first] = runs[first]!.next().value;
    yield line;
  }
}

/** Sorts any number of JSON values in bounded memory, by key and then by content. */
export class Sorter<Value> {
  private held: string[] = [];
  private heldCharacters = 0;
  /** Descriptors, by how often their lines have been merged. */
  private readonly spilled: number[][] = [];

  constructor(private readonly maxHeldCharacters = MAX_HELD_CHARACTERS) {}

  /** `key` has no tab or newline. */
  add(key: string, value: Value): void {
    const line = [key, JSON.stringify(value)].join('\t');
    this.held.push(line);
    this.heldCharacters += line.length;
    if (this.heldCharacters < this.maxHeldCharacters) return;
    this.keep(spill(this.held.sort()), 0);
    this.held = [];
    this.heldCharacters = 0;
  }

  /** It can be read once. */
  *sorted(): Generator<Value, undefined> {
    for (const line of merge([this.held.sort().values(), ...this.spilled.flat().map(readBack)])) {
      yield JSON.parse(line.slice(line.indexOf('\t') + 1)) as Value;
    }
  }

  private keep(fd: number, level: number): void {
    const files = (this.spilled[level] ??= []);
    if (files.push(fd) === MAX_MERGED) this.keep(spill(merge(files.splice(0).map(readBack))), level + 1);
  }
}

/** A key that sorts as the time in milliseconds does, to the microsecond. */
export const timeKey = (time: number): string => `${Math.max(0, Math.round(time * 1000))}`.padStart(20, '0');
