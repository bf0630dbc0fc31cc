import type { EventBase, Target } from '../../model/event.js';

/** The packets between two endpoints, or many such flows that are alike. */
export interface FlowEvent extends EventBase<'flow'> {
  protocol: string;
  /** The host that began the exchange. */
  client: string;
  /** Only a single flow has one. */
  clientPort?: number;
  targets: Target[];
  /** The flows that it stands for. */
  count: number;
  packets: number;
  bytes: number;
  /** It came in from another host, and nothing that was audited took it. */
  uninvited?: true;
  shape: { is: 'single'; outcome: 'answered' | 'refused' | 'unanswered' | 'lacks-syn' } | { is: 'repeated' | 'scan' };
}
