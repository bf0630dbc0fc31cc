import { join } from 'node:path';
import * as z from 'zod';
import { Cursor } from './cursor.js';

/** Told of a line that was skipped. `why` never quotes the line, which may hold secrets. */
type BadLineReport = (file: string, line: number, why: string) => void;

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
export type ToolCall = z.infer<typeof ToolCall> & { line: number };

const Chunk = z.object({ ts: epochMs, dir: z.enum(['out', 'err']), b64: z.string() });
export type CopiedChunk = Pick<z.infer<typeof Chunk>, 'ts' | 'dir'> & { bytes: Buffer; line: number };

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function* readLines<T>(path: string, schema: z.ZodType<T>, report: BadLineReport): Generator<T & { line: number }> {
  const cursor = new Cursor(path);
  for (let line = 1, last = false; !last; line++) {
    const whole = cursor.line();
    last = whole === undefined;
    const text = (whole ?? cursor.rest()).trim();
    if (text === '') continue;
    const value = parseJson(text);
    const result = schema.safeParse(value);
    if (result.success) yield { ...result.data, line };
    else if (value === undefined) report(path, line, last ? 'the last line is cut short' : 'not JSON');
    else report(path, line, result.error.issues.map((issue) => [...issue.path, issue.message].join(': '))[0]!);
  }
}

export const readToolCalls = (mcpSide: string, report: BadLineReport): Generator<ToolCall> =>
  readLines(join(mcpSide, 'tool-calls.jsonl'), ToolCall, report);

/** What MCP-red read from the channels that carried this id. Every use of the id appends to the one file. */
export function* readSessionCopy(mcpSide: string, session: string, report: BadLineReport): Generator<CopiedChunk> {
  for (const { ts, dir, b64, line } of readLines(join(mcpSide, 'sessions', `${session}.jsonl`), Chunk, report)) {
    yield { ts, dir, bytes: Buffer.from(b64, 'base64'), line };
  }
}
