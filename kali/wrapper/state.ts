import type { Relay, RelayObserver } from '../../sidecar/channel/relay/relay.js';
import type { Gap, Link } from './link.js';

/**
 * Who relays the channel: the sidecar or the wrapper, never both. In any state, a denial by policy ends the process.
 *
 *     dialing ──hello──► handing-over ──opened──► connected ──sealed──► finished
 *        │                  │     ▲                   │                    ▲
 *     no sidecar           EOF  hello                EOF                   │
 *        │                  ▼     │                   │                    │
 *        └────────────────►  away  ◄──────────────────┘                    │
 *                             └───── the shell exits, or the client goes ──┘
 */
export type State =
  /** Waits for the sidecar's first hello. The shell has not started. */
  | { name: 'dialing' }
  /** The sidecar has been sent the descriptors, and may already be relaying. It may also refuse, so the gap is kept. */
  | { name: 'handing-over'; link: Link; gap: Gap | undefined; sidecarGaveTerms: boolean }
  | { name: 'connected'; link: Link }
  /** The sidecar is away. The wrapper relays, unrecorded, and keeps dialing. */
  | { name: 'away'; relay: Relay; gap: Gap }
  /** Nothing is left to relay. The process ends with the shell. */
  | { name: 'finished' };

/** For the wrapper's own relay, which records nothing and holds nothing back. */
export const countInto = (gap: Gap): RelayObserver => ({
  admit: () => true,
  chunk: (_kind, length) => (gap.bytes += length),
  resize() {},
});
