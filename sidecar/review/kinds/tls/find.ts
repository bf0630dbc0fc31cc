import type { Handshake } from '../../../formats/protocols/exchange.js';
import type { ExchangeEvent } from '../flow/event.js';
import { fromPackets } from '../flow/find.js';

export type TlsEvent = ExchangeEvent<Handshake>;

export const handshakes = fromPackets<TlsEvent>();
