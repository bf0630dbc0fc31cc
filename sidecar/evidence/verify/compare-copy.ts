import type { CopiedChunk } from '../readers/mcp.js';
import type { TerminalEvent } from '../readers/terminal.js';
import { finding, type Finding } from './findings.js';

/**
 * When an id was used again, a chunk of the copy may belong to any attempt. At most this many possibilities are
 * followed at once.
 */
const MAX_ALIGNMENTS = 32;

/** One recording under the id that MCP-red's copy is named for. */
export interface Attempt {
  label: string;
  openedAt: number;
  /** Gives the recording from its start, at each call. */
  events(): Iterator<TerminalEvent>;
  /** The client may have read more than was recorded. */
  stopsEarly: boolean;
  hasGap: boolean;
}

/** One output stream of one attempt. Only the bytes that may still be compared are held. */
class RecordedStream {
  readonly #events: Iterator<TerminalEvent>;
  readonly #held: { start: number; bytes: Buffer; at: number }[] = [];
  #length = 0;

  constructor(
    readonly attempt: Attempt,
    readonly dir: CopiedChunk['dir'],
  ) {
    this.#events = attempt.events();
  }

  /** How many of `bytes` the stream has from `offset` on, when it recorded the last of them, and whether it ran out. */
  compare(offset: number, bytes: Buffer): { same: number; at: number; ended: boolean } {
    let same = 0;
    let at = this.attempt.openedAt;
    for (let index = 0; same < bytes.length; index++) {
      const piece = this.#held[index] ?? this.#read();
      if (!piece) return { same, at, ended: true };
      const ours = piece.bytes.subarray(offset + same - piece.start, Math.max(0, offset + bytes.length - piece.start));
      const theirs = bytes.subarray(same, same + ours.length);
      if (!ours.equals(theirs))
        return { same: same + ours.findIndex((byte, i) => byte !== theirs[i]), at, ended: false };
      same += ours.length;
      at = piece.at;
    }
    return { same, at, ended: false };
  }

  release(offset: number): void {
    const needed = this.#held.findIndex(({ start, bytes }) => start + bytes.length > offset);
    this.#held.splice(0, needed < 0 ? this.#held.length : needed);
  }

  #read(): { start: number; bytes: Buffer; at: number } | undefined {
    for (let next; !(next = this.#events.next()).done;) {
      const event = next.value;
      if (event.kind !== (this.dir === 'out' ? 'output' : 'error')) continue;
      this.#held.push({ start: this.#length, bytes: event.bytes, at: this.attempt.openedAt + event.atUs / 1000 });
      this.#length += event.bytes.length;
      return this.#held.at(-1);
    }
    return undefined;
  }
}

/**
 * One way to match the copy so far: its offset in each stream. The one with the least `distance` in time is the
 * likeliest.
 */
interface Alignment {
  offsets: number[];
  distance: number;
}

function advance(alignments: Alignment[], streams: RecordedStream[], { dir, bytes, ts }: CopiedChunk): Alignment[] {
  const next = alignments.flatMap(({ offsets, distance }) =>
    streams.flatMap((stream, index) => {
      const result = stream.dir === dir && stream.compare(offsets[index]!, bytes);
      if (!result || result.same < bytes.length) return [];
      return {
        offsets: offsets.with(index, offsets[index]! + bytes.length),
        distance: distance + Math.abs(ts - result.at),
      };
    }),
  );
  const distinct = new Map<string, Alignment>();
  for (const alignment of next.sort((a, b) => a.distance - b.distance)) {
    if (distinct.size < MAX_ALIGNMENTS && !distinct.has(String(alignment.offsets)))
      distinct.set(String(alignment.offsets), alignment);
  }
  return [...distinct.values()];
}

function explain(
  { offsets }: Alignment,
  streams: RecordedStream[],
  { dir, bytes, ts, line }: CopiedChunk,
  file: string,
): Finding {
  const misses = streams
    .flatMap((stream, index) => {
      if (stream.dir !== dir) return [];
      const result = stream.compare(offsets[index]!, bytes);
      return { ...result, ...stream.attempt, offset: offsets[index]! + result.same };
    })
    .sort((a, b) => b.same - a.same || Math.abs(ts - a.at) - Math.abs(ts - b.at));
  // A byte or two can match the start of the next attempt by chance, so an attempt that ran out is named first.
  const incomplete = misses.find(({ stopsEarly, ended }) => stopsEarly && ended) ?? misses.find(({ hasGap }) => hasGap);
  const { label, offset, ended } = incomplete ?? misses[0]!;
  const where = `offset ${offset} of ${dir === 'out' ? 'stdout' : 'stderr'} (${file}:${line})`;
  if (incomplete)
    return finding(
      'COPY_NOT_COMPARED',
      label,
      `MCP-red's copy agrees up to ${where}, where the recording is not whole`,
    );
  return finding(
    'COPY_DIFFERS',
    label,
    `MCP-red's unsigned copy ${ended ? 'goes on past the end, at' : 'first differs at'} ${where}`,
  );
}

/**
 * Checks that all that MCP-red read under one id was recorded. Its copy may stop early, and mixes the chunks of every
 * channel that used the id, with nothing to tell them apart.
 */
export function compareCopy(attempts: Attempt[], chunks: Iterable<CopiedChunk>, file: string): Finding[] {
  const streams = attempts.flatMap((attempt) => [
    new RecordedStream(attempt, 'out'),
    new RecordedStream(attempt, 'err'),
  ]);
  let alignments: Alignment[] = [{ offsets: streams.map(() => 0), distance: 0 }];
  for (const chunk of chunks) {
    const next = advance(alignments, streams, chunk);
    if (next.length === 0) return [explain(alignments[0]!, streams, chunk, file)];
    alignments = next;
    streams.forEach((stream, index) => stream.release(Math.min(...alignments.map(({ offsets }) => offsets[index]!))));
  }
  return [];
}
