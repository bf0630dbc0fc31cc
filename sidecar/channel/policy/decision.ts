import { clock } from '../../base/clock.js';
import type { SourceName } from '../../evidence/layout.js';
import { isObserveGrant, type DefaultMode, type Mode } from './gate.js';

export const EXIT_DENIED = 77;
export const MAX_OBSERVE_MS = 72 * 3_600_000;

/** One run's mode, in place of the default. One that observes always lapses. */
export class Override {
  declare private readonly isChecked: true;

  private constructor(
    readonly mode: Mode,
    readonly expiresAtMs: number | null,
  ) {
    Object.freeze(this);
  }

  static enforce(): Override {
    return new Override('enforce', null);
  }

  /** Gives an enforce override, unless `expiresAtMs` is a time no later than `MAX_OBSERVE_MS` from now. */
  static observeUntil(expiresAtMs: unknown): Override {
    const lapses = typeof expiresAtMs === 'number' && expiresAtMs - clock.wallMs() <= MAX_OBSERVE_MS;
    return lapses ? new Override('observe', expiresAtMs) : Override.enforce();
  }

  get isInForce(): boolean {
    return this.expiresAtMs === null || clock.wallMs() < this.expiresAtMs;
  }
}

/** What a session lacks of the sources that policy requires. In observe mode it runs all the same. */
export interface Denial {
  readonly missing: SourceName[];
  readonly mode: Mode;
}

/** Whether a session may run. Only its type is exported, so only `decide` can make one. */
class Decision {
  declare private readonly isDecided: true;
  readonly runs: boolean;

  constructor(readonly denial?: Denial) {
    this.runs = denial?.mode !== 'enforce';
    Object.freeze(this);
  }
}
export type { Decision };

function modeOf(defaultMode: DefaultMode, override: Override | undefined): Mode {
  if (override && !(override instanceof Override)) return 'enforce';
  if (override?.isInForce) return override.mode;
  return isObserveGrant(defaultMode) ? 'observe' : 'enforce';
}

export const decide = (missing: SourceName[], defaultMode: DefaultMode, override: Override | undefined): Decision =>
  new Decision(missing.length === 0 ? undefined : { missing, mode: modeOf(defaultMode, override) });
