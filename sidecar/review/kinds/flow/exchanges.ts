// The events of the kinds `dns`, `http` and `tls`.
import type { Exchange } from '../../../formats/protocols/exchange.js';
import { MAX_APART, Totals, type Tally } from '../../analysis/tally.js';
import { singleTarget } from '../../analysis/targets.js';
import type { ExchangeEvent, FlowEvent, PacketEvent } from './event.js';
import { eventBaseOf } from './identity.js';
import type { OwnedFlow } from './tracker.js';

type Details = Omit<ExchangeEvent, keyof ReturnType<typeof eventBaseOf> | 'kind' | 'flow'>;

const fieldsOf = ({
  statuses,
  flaws,
  requestBytes,
  responseBytes,
}: Totals): Pick<Details, keyof Totals & keyof Details> => ({
  statuses: [...statuses],
  flaws: [...flaws],
  requestBytes,
  responseBytes,
});

function eventOf(
  { kind, start, untilUs }: Pick<Exchange, 'kind' | 'start' | 'untilUs'>,
  flow: OwnedFlow,
  number: number,
  holder: FlowEvent | undefined,
  details: Details,
): PacketEvent {
  const base = eventBaseOf(flow, kind, start.timeUs);
  const own = { kind, ref: `${base.ref}-${number}`, at: { file: start.file, offset: start.offset } };
  const times = { time: start.timeUs / 1000, until: untilUs / 1000 };
  return Object.assign(base, own, times, details, { flow: holder?.ref }) as PacketEvent;
}

/** `number` tells it from others that start in the same packet. */
export function singleExchange(exchange: Exchange, flow: OwnedFlow, number: number, holder?: FlowEvent): PacketEvent {
  return eventOf(exchange, flow, number, holder, {
    clientPort: flow.clientPort,
    targets: singleTarget(flow.host, flow.port, flow.answered),
    count: 1,
    exchanges: [exchange],
    ...fieldsOf(new Totals().add(exchange)),
  });
}

/** The events of one group's exchanges. `holderOf` gives the event that a flow of the group became part of. */
export function exchangeEvents(tally: Tally<OwnedFlow>, holderOf: (flow: OwnedFlow) => FlowEvent): PacketEvent[] {
  const { count, kept } = tally;
  if (count <= MAX_APART && count === kept.length)
    return kept.map(({ exchange, flow, number }) => singleExchange(exchange, flow, number, holderOf(flow)));
  const exchanges = kept.map(({ exchange }) => exchange);
  const details = { targets: tally.targets!.list(), count, exchanges, ...fieldsOf(tally.totals) };
  return [eventOf(tally, tally.flow, 0, holderOf(tally.flow), details)];
}
