import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { clock } from '../../clock.js';
import { codeOf } from '../../errors.js';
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
  audit: Part.extend({
    lost: z.number().optional(),
    /** How many records the kernel's queue holds, or 0 for any number. */
    backlogLimit: z.number().optional(),
    /** Records still come, but for the calls that `cause` names. */
    partial: z.boolean().optional(),
    /** Who else on the host gets the records, such as "journald" or "auditd". */
    readers: z.array(z.string()).optional(),
    /** The spool is a copy of the host's own log, whose serials may have holes of their own. */
    followsHost: z.boolean().optional(),
  }),
  pacct: Part,
});
export type WitnessStatus = z.infer<typeof WitnessStatus>;

const NO_WITNESS: Cause = {
  reason: 'no-witness',
  detail: 'no witness is running: start `aptl-capture witness` on this host, with the same spool',
};

const STALE: Cause = {
  reason: 'no-witness',
  detail: "the witness has stopped reporting: start `aptl-capture witness` again, or free some of the spool's disk",
};
const DENIED: Cause = {
  reason: 'spool-denied',
  detail: 'the sidecar may not read the spool: give it label=disable under SELinux, or APTL_MOUNTS=no-host if rootless',
};

const without = (cause: Cause): WitnessStatus => ({
  beatUs: 0,
  audit: { epoch: '', cause },
  pacct: { epoch: '', cause },
});

export function readWitnessStatus(spool: string): WitnessStatus {
  try {
    const status = WitnessStatus.parse(JSON.parse(readFileSync(join(spool, SPOOL.status), 'utf8')));
    return Math.abs(clock.monotonicUs() - status.beatUs) < STALE_AFTER_MS * 1000 ? status : without(STALE);
  } catch (error) {
    return without(codeOf(error) === 'EACCES' ? DENIED : NO_WITNESS);
  }
}
