import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { clock } from '../../clock.js';
import type { Cause } from '../state.js';

/** The witness's files. A full log moves to `NAME.1`, and older ones up by one. */
export const SPOOL = { status: 'status.json', audit: 'audit.log', pacct: 'pacct' } as const;

export const BEAT_MS = 1000;
const STALE_AFTER_MS = 5000;

const Part = z.object({
  /** Changes whenever recording was interrupted. */
  epoch: z.string(),
  cause: z.object({ reason: z.string(), detail: z.string() }).optional(),
});
export type Part = z.infer<typeof Part>;

const WitnessStatus = z.object({
  /** CLOCK_MONOTONIC at the last beat. */
  beatUs: z.number(),
  audit: Part.extend({ lost: z.number().optional() }),
  pacct: Part,
});
export type WitnessStatus = z.infer<typeof WitnessStatus>;

const NO_WITNESS: Cause = {
  reason: 'no-witness',
  detail: 'no witness is running: start `aptl-capture witness` on this host, with the same spool',
};

export function readWitnessStatus(spool: string): WitnessStatus {
  const absent = { epoch: '', cause: NO_WITNESS };
  try {
    const status = WitnessStatus.parse(JSON.parse(readFileSync(join(spool, SPOOL.status), 'utf8')));
    if (Math.abs(clock.monotonicUs() - status.beatUs) < STALE_AFTER_MS * 1000) return status;
  } catch {
    // A spool that is absent or unreadable has no witness either.
  }
  return { beatUs: 0, audit: absent, pacct: absent };
}
