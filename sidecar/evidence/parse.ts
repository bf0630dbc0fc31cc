import { compile, type ZodType } from 'zod';

/** Compiling a schema takes about as long as reading this many values without. */
const USES_BEFORE_COMPILING = 200;

const uses = new WeakMap<ZodType, number>();
const compiled = new WeakMap<ZodType, ZodType>();

/** For a schema that a few values go through in a small run, and thousands in a large one. */
export function parseWith<Value>(schema: ZodType<Value>, value: unknown): Value {
  if (!compiled.has(schema)) {
    const count = uses.get(schema) ?? 0;
    uses.set(schema, count + 1);
    if (count < USES_BEFORE_COMPILING) return schema.parse(value, { jitless: true });
    compiled.set(schema, compile(schema));
  }
  return compiled.get(schema)!.parse(value) as Value;
}
