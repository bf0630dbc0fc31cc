import { join } from 'node:path';
import * as z from 'zod';
import { Cursor, type LimitOf, type Position } from './cursor.js';

/** Told of a line that was skipped. `why` never quotes the line, which may hold secrets. */
export type BadLineReport = (file: string, line: number, why: string) => void;

/** `line` counts from 1. */
type LinePosition = { line: number; at: Position };

export const LATEST_DATE_MS = 8.64e15;
const epochMs = z.number().min(0).max(LATEST_DATE_MS);
const optional = <T>(schema: z.ZodType<T>) => schema.nullish().transform((value) => value ?? undefined);

const ToolCall = z.object({
  /** When the call ended. */
  time: epochMs,
  tool_name: z.string(),
  agent_name: optional(z.string()),
  args: optional(z.record(z.string(), z.unknown())),
  duration_ms: z.number(),
  session_id: optional(z.string()),
  exit_code: optional(z.number()),
  signal: optional(z.string()),
  success: optional(z.boolean()),
  error: z.unknown().optional(),
  result: z.unknown().optional(),
});
export type ToolCall = z.infer<typeof ToolCall> & LinePosition;

const Chunk = z.object({ ts: epochMs, dir: z.enum(['out', 'err']), b64: z.string() });
export type CopiedChunk = Pick<z.infer<typeof Chunk>, 'ts' | 'dir'> & { bytes: Buffer; line: number };

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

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
    const value = parseJson(text.trim());
    const result = this.schema.safeParse(value);
    if (result.success) yield { ...result.data, line, at: { file, offset } };
    else if (value === undefined) this.report(file, line, whyNotJson);
    else this.report(file, line, result.error.issues.map((issue) => [...issue.path, issue.message].join(': '))[0]!);
  }
}

export class ToolCallReader extends JsonLinesReader<z.infer<typeof ToolCall>> {
  constructor(mcpSide: string, report: BadLineReport, limitOf?: LimitOf) {
    super(join(mcpSide, 'tool-calls.jsonl'), ToolCall, report, limitOf);
  }
}

export const readToolCalls = (mcpSide: string, report: BadLineReport, limitOf?: LimitOf): Generator<ToolCall> =>
  new ToolCallReader(mcpSide, report, limitOf).finish();

/** What MCP-red read from the channels that carried this id. Every use of the id appends to the one file. */
export function* readSessionCopy(mcpSide: string, session: string, report: BadLineReport): Generator<CopiedChunk> {
  const reader = new JsonLinesReader(join(mcpSide, 'sessions', `${session}.jsonl`), Chunk, report);
  for (const { ts, dir, b64, line } of reader.finish()) {
    yield { ts, dir, bytes: Buffer.from(b64, 'base64'), line };
  }
}
