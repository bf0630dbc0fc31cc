import type { Session } from '../../../evidence/locate.js';
import type { ClockContext } from '../../../evidence/schema.js';
import { startOf } from '../../../evidence/session.js';
import { formatTime } from '../../../base/amounts.js';
import { captureRef } from '../../kinds/session/find.js';

export interface ProjectedClock {
  source_kind: string;
  /** What an edge's `clock_context_ref` names. */
  source_id: string;
  timestamp_domain: string;
  clock_source: string;
  synchronization_status: string;
  measured_offset: string | null;
  uncertainty: string | null;
  measurement_time: string;
  observer_effect_ref: string | null;
}

/** What recording changes in the lab, by the source that needs it. */
export const OBSERVER_EFFECTS: Record<string, string> = {
  terminal: 'observer-effect.terminal-relay',
  packets: 'observer-effect.flush-markers',
  audit: 'observer-effect.login-uid',
  mcp: 'observer-effect.session-variables',
};

export const clockRef = (source: string, session: Session): string => `clock-${source}-${captureRef(session)}`;

const microseconds = (value: number | null): string | null => (value === null ? null : `${value}us`);

export const measuredClock = (context: ClockContext, session: Session): ProjectedClock => ({
  source_kind: context.source,
  source_id: clockRef(context.source, session),
  timestamp_domain: context.domain,
  // APTL's context has no field for a resolution.
  clock_source: `${context.clock}; resolution ${microseconds(context.resolutionUs)}`,
  synchronization_status: context.synchronization,
  measured_offset: microseconds(context.offsetUs),
  uncertainty: microseconds(context.uncertaintyUs),
  measurement_time: context.measuredAt,
  observer_effect_ref: OBSERVER_EFFECTS[context.source] ?? null,
});

/** For a source whose clock nobody measured, as MCP-red's. */
export const unmeasuredClock = (source: string, session: Session): ProjectedClock => ({
  source_kind: source,
  source_id: clockRef(source, session),
  timestamp_domain: source === 'mcp' ? 'host-wall-clock' : 'unknown',
  clock_source: 'unknown',
  synchronization_status: 'unknown',
  measured_offset: null,
  uncertainty: null,
  measurement_time: formatTime(startOf(session)),
  observer_effect_ref: OBSERVER_EFFECTS[source] ?? null,
});
