import type { Lookup } from '../../../formats/protocols/exchange.js';
import type { ExchangeEvent } from '../flow/event.js';
import { fromPackets } from '../flow/find.js';

export type DnsEvent = ExchangeEvent<Lookup>;

export const lookups = fromPackets<DnsEvent>();
