/**
 * The only file that can make the branded types, and so the only way to an observe default or a softened verdict.
 * It is a leaf: the wrapper bundles it, to decide while the sidecar is away.
 */
import { UsageError } from '../../base/errors.js';

declare const brand: unique symbol;
type Branded<T, Name> = T & { readonly [brand]: Name };

export type Mode = 'enforce' | 'observe';
export type ObserveGrant = Branded<object, 'granted by the boot gate'>;
export type DefaultMode = Branded<{ readonly mode: Mode }, 'default'>;
export type ResolvedMode = Branded<{ readonly mode: Mode }, 'resolved'>;
export type Decision<Source> = Branded<
  { readonly runs: boolean; readonly denial?: { readonly missing: Source[]; readonly mode: Mode } },
  'verdict'
>;

export type Override = { mode: 'enforce'; expiresAtMs: null } | { mode: 'observe'; expiresAtMs: number };

export const EXIT_DENIED = 77;
export const MAX_OBSERVE_MS = 72 * 3_600_000;

/** The boot gate. It is best-effort: `signs` are the hints of a managed deployment that the caller found. */
export function grantObserve(signs: readonly string[]): ObserveGrant {
  if (signs.length === 0) return {} as ObserveGrant;
  throw new UsageError(
    'MANAGED_DEPLOYMENT',
    `APTL_CAPTURE_PROFILE=personal-observe is for a personal machine, and this looks managed (${signs.join(', ')}): use the standard profile`,
  );
}

export const defaultMode = (grant?: ObserveGrant): DefaultMode =>
  ({ mode: grant ? 'observe' : 'enforce' }) as DefaultMode;

export const isInForce = (override: Override, nowMs: number): boolean =>
  override.expiresAtMs === null || nowMs < override.expiresAtMs;

export const resolveMode = (fallback: DefaultMode, override: Override | undefined, nowMs: number): ResolvedMode =>
  ({ mode: override && isInForce(override, nowMs) ? override.mode : fallback.mode }) as ResolvedMode;

export const judge = <Source>(missing: Source[], { mode }: ResolvedMode): Decision<Source> =>
  (missing.length === 0 ? { runs: true } : { runs: mode === 'observe', denial: { missing, mode } }) as Decision<Source>;
