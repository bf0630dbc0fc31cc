import { compile, type ZodType } from 'zod';

const compiled = new WeakMap<ZodType, ZodType>();

/** For a schema that thousands of values go through. Compiling takes milliseconds, so it waits for the first. */
export function parseWith<Value>(schema: ZodType<Value>, value: unknown): Value {
  if (!compiled.has(schema)) compiled.set(schema, compile(schema));
  return compiled.get(schema)!.parse(value) as Value;
}
