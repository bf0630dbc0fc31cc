import { join } from 'node:path';
import type * as z from 'zod';
import { ChunkLine, parseJsonLine, ToolCallLine } from '../../formats/mcp.js';
import { Cursor, type LimitOf, type Position } from './cursor.js';

/** Told of a line that was skipped. `why` never quotes the line, which may hold secrets. */
export type BadLineReport = (file: string, line: number, why: string) => void;

/** `line` counts from 1. */
type LinePosition = { line: number; at: Position };

export type ToolCall = ToolCallLine & LinePosition;
export type CopiedChunk = Pick<ChunkLine, 'ts' | 'dir'> & { bytes: Buffer; line: number };

/** Reads a file that has one JSON value on each line, and resumes where it stopped. */
class JsonLinesReader<T> {
  readonly #cursor: Cursor;
  #line = 0;

  constructor(
    path: string,
    private readonly schema: z.ZodType<T>,
    private readonly report: BadLineReport,
    limitOf?: LimitOf,
  ) {
    this.#cursor = new Cursor(path, 0, limitOf);
  }

  /** The values whose lines have been ended since the last call. */
  *read(): Generator<T & LinePosition> {
    for (;;) {
      const { offset } = this.#cursor;
      const text = this.#cursor.line();
      if (text === undefined) return;
      yield* this.#parse(text, offset, 'not JSON');
    }
  }

  /** The remaining values, once nothing more will be written. The last line needs no newline. */
  *finish(): Generator<T & LinePosition> {
    yield* this.read();
    const { offset, waiting } = this.#cursor;
    yield* this.#parse(String(this.#cursor.take(waiting)), offset, 'the last line is cut short');
  }

  *#parse(text: string, offset: number, whyNotJson: string): Generator<T & LinePosition> {
    const [file, line] = [this.#cursor.path, ++this.#line];
    if (text.trim() === '') return;
    const parsed = parseJsonLine(text, this.schema);
    if ('value' in parsed) yield { ...parsed.value, line, at: { file, offset } };
    else this.report(file, line, parsed.why ?? whyNotJson);
  }
}

export class ToolCallReader extends JsonLinesReader<ToolCallLine> {
  constructor(mcpSide: string, report: BadLineReport, limitOf?: LimitOf) {
    super(join(mcpSide, 'tool-calls.jsonl'), ToolCallLine, report, limitOf);
  }
}

/** The `result` of the call whose line starts here. It can be large, so events do not hold it. */
export function readToolResult({ file, offset }: Position): unknown {
  const cursor = new Cursor(file, offset);
  const parsed = parseJsonLine(cursor.line() ?? cursor.rest(), ToolCallLine);
  return 'value' in parsed ? parsed.value.result : undefined;
}

/** What MCP-red read from the channels that carried this id. Every use of the id appends to the one file. */
export function* readSessionCopy(mcpSide: string, session: string, report: BadLineReport): Generator<CopiedChunk> {
  const reader = new JsonLinesReader(join(mcpSide, 'sessions', `${session}.jsonl`), ChunkLine, report);
  for (const { ts, dir, b64, line } of reader.finish()) {
    yield { ts, dir, bytes: Buffer.from(b64, 'base64'), line };
  }
}
