import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { batched } from '../present/output.js';

const MAX_HELD_CHARACTERS = 4 * 1024 * 1024;
/** This many files are merged into one, so that reading them back takes few buffers. */
const MAX_MERGED = 32;
const READ_BYTES = 64 * 1024;

/** The file has no name by the time that it has content, so nothing is left behind however the process ends. */
function spill(lines: Iterable<string>): number {
  const folder = mkdtempSync(join(tmpdir(), 'aptl-capture-'));
  const fd = openSync(join(folder, 'sorted'), 'wx+');
  rmSync(folder, { recursive: true });
  for (const batch of batched(lines, '\n')) writeFileSync(fd, batch);
  return fd;
}

function* readBack(fd: number): Generator<string> {
  const chunk = Buffer.allocUnsafe(READ_BYTES);
  const decoder = new StringDecoder();
  try {
    for (let rest = '', position = 0, length; (length = readSync(fd, chunk, { position })) > 0; position += length) {
      const lines = decoder.write(chunk.subarray(0, length)).split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      yield* lines;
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
