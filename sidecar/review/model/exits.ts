import { addTo } from '../../base/groups.js';
import type { OnUnreadable } from '../../evidence/readers/chunks.js';
import { Cursor, type LimitOf } from '../../evidence/readers/cursor.js';
import { PacctReader, type StoredPacctRecord } from '../../evidence/readers/pacct.js';
import { signalName } from '../../formats/linux-names.js';
import { decodePacct, PACCT_RECORD_SIZE, type PacctRecord } from '../../formats/pacct.js';
import type { Exit } from './event.js';

export interface ProcessExit extends Exit {
  /** Epoch milliseconds, to the second. */
  start: number;
  elapsedMs: number;
  cpuMs: number;
  /** The process outlived its session. */
  isLate: boolean;
}

/** Accounting gives a start in whole seconds that can be one off, and audit's clock moves only at a tick. */
const START_ERROR_MS = 1050;

const MAX_HELD_RECORDS = 10_000;
const BLOCK_BYTES = 4096 * PACCT_RECORD_SIZE;
/** A file is in order of exit, so only a process that ended soon can be found by its block's times. */
const BRIEF_MS = 30_000;

type ByPid = Map<number, ProcessExit[]>;

/** Records that are read again when an exec falls between `from` and `to`. */
interface Block {
  file: string;
  offset: number;
  length: number;
  from: number;
  to: number;
}

/** Accounting records, found by pid and time, since pids are reused. The first are held, and those of lasting processes. */
export class Exits {
  private readonly reader: PacctReader;
  private readonly held: ByPid = new Map();
  private readonly blocks: Block[] = [];
  private count = 0;
  /** The blocks that touch `second`. */
  private loaded = new Map<Block, ByPid>();
  private second = NaN;

  constructor(
    onUnreadable: OnUnreadable,
    private readonly options: { limitOf?: LimitOf; isLate?: boolean; maxHeld?: number } = {},
  ) {
    this.reader = new PacctReader(onUnreadable, options.limitOf);
  }

  /** Takes in the records that have been written since the last call. With `isFinal`, nothing more will be. */
  read(files: string[], isFinal: boolean): void {
    const { maxHeld = MAX_HELD_RECORDS } = this.options;
    for (const record of isFinal ? this.reader.readAll(files) : this.reader.read(files)) {
      if (++this.count <= maxHeld || !(record.elapsedMs <= BRIEF_MS)) this.index(this.held, record);
      else this.addToBlock(record);
    }
  }

  /** The end of the process that had this pid at this time. */
  find(pid: number, time: number): ProcessExit | undefined {
    const alive = ({ start, elapsedMs }: ProcessExit): boolean =>
      start - START_ERROR_MS <= time && time <= start + elapsedMs + START_ERROR_MS;
    let exit = this.held.get(pid)?.find(alive);
    if (!exit) for (const byPid of this.around(time)) exit ??= byPid.get(pid)?.find(alive);
    return exit;
  }

  private index(byPid: ByPid, { pid, start, elapsedMs, userMs, systemMs, exitCode, signal }: PacctRecord): void {
    const exit = {
      code: exitCode,
      signal: signal === null ? null : signalName(signal),
      start: start * 1000,
      elapsedMs,
      cpuMs: userMs + systemMs,
      isLate: this.options.isLate ?? false,
    };
    addTo(byPid, pid, exit);
  }

  private addToBlock({ at: { file, offset }, start, elapsedMs }: StoredPacctRecord): void {
    let block = this.blocks.at(-1);
    if (block?.file !== file || offset - block.offset >= BLOCK_BYTES) {
      this.blocks.push((block = { file, offset, length: 0, from: Infinity, to: 0 }));
    }
    block.length = offset + PACCT_RECORD_SIZE - block.offset;
    block.from = Math.min(block.from, start * 1000 - START_ERROR_MS);
    block.to = Math.max(block.to, start * 1000 + elapsedMs + START_ERROR_MS);
    this.loaded.delete(block);
    this.second = NaN;
  }

  private load({ file, offset, length }: Block): ByPid {
    const byPid: ByPid = new Map();
    const bytes = new Cursor(file, offset).take(length) ?? Buffer.alloc(0);
    for (let at = 0; at < length; at += PACCT_RECORD_SIZE) {
      const record = decodePacct(bytes, at);
      if (record) this.index(byPid, record);
    }
    return byPid;
  }

  private around(time: number): Iterable<ByPid> {
    const second = Math.floor(time / 1000) * 1000;
    if (second !== this.second) {
      const touching = this.blocks.filter(({ from, to }) => from < second + 1000 && second <= to);
      this.loaded = new Map(touching.map((block) => [block, this.loaded.get(block) ?? this.load(block)]));
      this.second = second;
    }
    return this.loaded.values();
  }
}

/** The latest that a process can have ended: it was forked before it made a call, and within a second of `start`. */
export const latestEnd = ({ start, elapsedMs }: ProcessExit, callTime: number): number =>
  Math.min(callTime, start + START_ERROR_MS) + elapsedMs;
