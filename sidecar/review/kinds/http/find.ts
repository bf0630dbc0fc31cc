import type { Request } from '../../../formats/protocols/exchange.js';
import type { ExchangeEvent } from '../flow/event.js';
import { fromPackets } from '../flow/find.js';

export type HttpEvent = ExchangeEvent<Request>;

export const requests = fromPackets<HttpEvent>();
