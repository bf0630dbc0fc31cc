// The events of the kinds `dns`, `http` and `tls`.
import type { Exchange } from '../../../formats/protocols/exchange.js';
import { MAX_APART, Totals, type Tally } from '../../analysis/tally.js';
import { singleTarget } from '../../analysis/targets.js';
import type { ExchangeEvent, FlowEvent, PacketEvent } from './event.js';
import { refOf } from './identity.js';
import type { Flow } from './flow.js';

type Details = Pick<ExchangeEvent, 'clientPort' | 'targets' | 'count' | 'exchanges'> & { totals: Totals };

function eventOf(
  { kind, start, untilUs }: Pick<Exchange, 'kind' | 'start' | 'untilUs'>,
  flow: Flow,
  number: number,
  holder: FlowEvent | undefined,
  { clientPort, targets, count, exchanges, totals }: Details,
): PacketEvent {
  const { protocol, client, owner } = flow;
  const { session, tie, basis, candidates } = owner.attribution;
  const event: ExchangeEvent = {
    kind,
    ref: `${refOf(flow, kind, start.timeUs)}-${number}`,
    source: 'packets',
    at: { file: start.file, offset: start.offset },
    time: start.timeUs / 1000,
    until: untilUs / 1000,
    session,
    tie,
    basis,
    candidates,
    actor: owner.actor,
    server: owner.server,
    flow: holder?.ref,
    protocol,
    client,
    clientPort,
    targets,
    count,
    exchanges,
    statuses: [...totals.statuses],
    flaws: [...totals.flaws],
    requestBytes: totals.requestBytes,
    responseBytes: totals.responseBytes,
  };
  return event as PacketEvent;
}

/** `number` tells it from others that start in the same packet. */
export function singleExchange(exchange: Exchange, flow: Flow, number: number, holder?: FlowEvent): PacketEvent {
  return eventOf(exchange, flow, number, holder, {
    clientPort: flow.clientPort,
    targets: singleTarget(flow.host, flow.port, flow.answered),
    count: 1,
    exchanges: [exchange],
    totals: new Totals().add(exchange),
  });
}

/** The events of one group's exchanges. `holderOf` gives the event that a flow of the group became part of. */
export function exchangeEvents(tally: Tally<Flow>, holderOf: (flow: Flow) => FlowEvent): PacketEvent[] {
  const { count, kept } = tally;
  if (count <= MAX_APART && count === kept.length)
    return kept.map(({ exchange, flow, number }) => singleExchange(exchange, flow, number, holderOf(flow)));
  const exchanges = kept.map(({ exchange }) => exchange);
  const details = { targets: tally.targets!.list(), count, exchanges, totals: tally.totals };
  return [eventOf(tally, tally.flow, 0, holderOf(tally.flow), details)];
}
