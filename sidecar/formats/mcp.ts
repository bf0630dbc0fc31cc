// The JSON lines that MCP-red writes: `tool-calls.jsonl`, and its own copy of each session's output.
import * as z from 'zod';
import { LATEST_DATE_MS } from '../base/amounts.js';

const epochMs = z.number().min(0).max(LATEST_DATE_MS);
const optional = <T>(schema: z.ZodType<T>) => schema.nullish().transform((value) => value ?? undefined);

export const ToolCallLine = z.object({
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
export type ToolCallLine = z.infer<typeof ToolCallLine>;

export const ChunkLine = z.object({ ts: epochMs, dir: z.enum(['out', 'err']), b64: z.string() });
export type ChunkLine = z.infer<typeof ChunkLine>;

/** `why` never quotes the line, which may hold secrets. It is undefined for text that is no JSON. */
export function parseJsonLine<T>(text: string, schema: z.ZodType<T>): { value: T } | { why: string | undefined } {
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch {
    return { why: undefined };
  }
  const { success, data, error } = schema.safeParse(json);
  return success ? { value: data } : { why: error.issues.map(({ path, message }) => [...path, message].join(': '))[0] };
}
