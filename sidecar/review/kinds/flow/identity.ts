import { sha256 } from '../../../evidence/signature.js';
import type { EventBase } from '../../model/event.js';
import type { OwnedFlow } from './tracker.js';

type Base = Omit<EventBase, 'kind'> & { protocol: string; client: string };

/** What a flow's event and those of its exchanges have alike: whose they are, and where they came from. */
export function eventBaseOf(flow: OwnedFlow, kind: string, timeUs: number): Base {
  const { at, time, protocol, client, clientPort, host, port, owner } = flow;
  const ref = `${kind}-${timeUs}-${sha256([protocol, client, clientPort, host, port].join()).slice(0, 8)}`;
  const { attribution, actor, server } = owner;
  return { ref, source: 'packets', at, time, ...attribution, actor, server, protocol, client };
}
