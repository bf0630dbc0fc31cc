import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { clock } from '../../../base/clock.js';
import { codeOf } from '../../../base/errors.js';
import type { Cause } from '../state.js';
import { SpoolPosition } from './follower.js';
import { ruleDigests } from './rule-digests.js';

/** The witness's files. A full log moves to `NAME.1`, and older ones up by one. */
export const SPOOL = { status: 'status.json', audit: 'audit.log', pacct: 'pacct' } as const;

export const BEAT_MS = 1000;
const STALE_AFTER_MS = 5000;

const FacilityStatus = z.object({
  /**
   * Changes whenever a call can have gone unaudited, or an exit unaccounted. A lost audit record shows as a missing
   * serial instead.
   */
  epoch: z.string(),
  cause: z.object({ reason: z.string(), detail: z.string() }).optional(),
  /** For the witness that takes over: how far the host's own file has been copied. */
  position: SpoolPosition.optional(),
});
export type FacilityStatus = z.infer<typeof FacilityStatus>;

const WitnessStatus = z.object({
  /** CLOCK_MONOTONIC when the witness last wrote this file. */
  beatUs: z.number(),
  /** The name of the witness that serves the spool, and of the one that it is handing over to. */
  witness: z.string().optional(),
  successor: z.string().optional(),
  audit: FacilityStatus.extend({
    lost: z.number().optional(),
    /** How many records the kernel's queue holds, or 0 for any number. */
    backlogLimit: z.number().optional(),
    /** Records still come, but for the calls that `cause` names. */
    partial: z.boolean().optional(),
    /** Who else on the host gets the records, such as "journald" or "auditd". */
    readers: z.array(z.string()).optional(),
    /** The spool is a copy of the host's own log, which may lack serials for reasons of its own. */
    followsHost: z.boolean().optional(),
    /** A digest of each of the witness's rules. */
    rules: z.array(z.string()).optional(),
  }),
  /** `own` is set while the kernel accounts to the witness's own file. */
  pacct: FacilityStatus.extend({ own: z.boolean().optional() }),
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

const OTHER_RULES: Cause = {
  reason: 'other-rules',
  detail: "a witness of another version serves this host, and lacks some of this one's rules: upgrade or stop its lab",
};

const unavailable = (cause: Cause): WitnessStatus => ({
  beatUs: 0,
  audit: { epoch: '', cause },
  pacct: { epoch: '', cause },
});

/** The status as the witness wrote it. */
export function readStatusFile(spool: string): WitnessStatus {
  try {
    const status = WitnessStatus.parse(JSON.parse(readFileSync(join(spool, SPOOL.status), 'utf8')));
    return Math.abs(clock.monotonicUs() - status.beatUs) < STALE_AFTER_MS * 1000 ? status : unavailable(STALE);
  } catch (error) {
    return unavailable(codeOf(error) === 'EACCES' ? DENIED : NO_WITNESS);
  }
}

/** The status, with audit marked as partial if a witness of another version lacks some of this version's rules. */
export function readWitnessStatus(spool: string): WitnessStatus {
  const status = readStatusFile(spool);
  const { cause, rules, epoch } = status.audit;
  // The first release audits less, and lists no rules. Its epoch ends in auditd's pid.
  const lacksRules = rules ? ruleDigests().some((digest) => !rules.includes(digest)) : /^\w{16}-\d+$/.test(epoch);
  if (cause || !lacksRules) return status;
  return { ...status, audit: { ...status.audit, cause: OTHER_RULES, partial: true } };
}
