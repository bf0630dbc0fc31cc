import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { iso } from '../../base/clock.js';
import { CaptureError, unlessMissing } from '../../base/errors.js';
import { FILE_MODE } from '../../evidence/layout.js';
import type { Logger } from '../../base/log.js';
import { replaceFile } from '../../base/replace-file.js';
import { Override } from './decision.js';

export type Overrides = ReadonlyMap<string, Override>;

const Stored = z.array(
  z.object({ run: z.string(), mode: z.enum(['enforce', 'observe']), expiresAt: z.unknown().optional() }),
);
export type StoredOverride = { run: string; mode: Override['mode']; expiresAt: string | null };

export const toStored = (overrides: Overrides): StoredOverride[] =>
  [...overrides].map(([run, { mode, expiresAtMs }]) => ({
    run,
    mode,
    expiresAt: expiresAtMs === null ? null : iso(expiresAtMs),
  }));

export const saveOverrides = (path: string, overrides: Overrides): Promise<void> =>
  replaceFile(path, `${JSON.stringify(toStored(overrides), null, 1)}\n`, FILE_MODE, true);

function readStored(path: string): z.infer<typeof Stored> {
  try {
    return Stored.parse(JSON.parse(unlessMissing(() => readFileSync(path, 'utf8')) ?? '[]'));
  } catch (cause) {
    throw new CaptureError('BAD_STATE', `cannot read the overrides in ${path}: mend the file, or remove it`, { cause });
  }
}

/** An observe override that would not lapse within the limit loads as enforce. */
export function loadOverrides(path: string, log: Pick<Logger, 'warn'>): Overrides {
  return new Map(
    readStored(path).map(({ run, mode, expiresAt }): [string, Override] => {
      const expiresAtMs = typeof expiresAt === 'string' ? Date.parse(expiresAt) : undefined;
      const override = mode === 'observe' ? Override.observeUntil(expiresAtMs) : Override.enforce();
      if (override.mode !== mode)
        log.warn({ run }, `the observe override of run ${run} has no valid expiry, so it is enforced`);
      return [run, override];
    }),
  );
}
