// An exchange is one thing that a client asked, with the answer to it. Its text is as it was on the wire.
import type { Stamp } from '../packets/tcp-stream.js';

/** Why an exchange is not known in full: bytes that the capture lacks, bytes that break the protocol, a limit of the reader's, or a message that stops short. */
export type Flaw = 'missing' | 'malformed' | 'limit' | 'unfinished';

interface ExchangeBase {
  /** Its first packet. */
  start: Stamp;
  untilUs: number;
  flaw?: Flaw;
}

export interface DnsRecord {
  name: string;
  type: string;
  /** Empty for a type that is not read. */
  value: string;
}

export interface Lookup extends ExchangeBase {
  kind: 'dns';
  name?: string;
  type?: string;
  /** Set unless it is a query: `UPDATE`, `NOTIFY`. */
  operation?: string;
  /** The answer's code, such as `NOERROR` or `NXDOMAIN`. */
  status?: string;
  answers: DnsRecord[];
  /** With those that are not kept. */
  answerCount: number;
  /** The server had more than fits in a datagram. */
  truncated?: true;
}

/** One without a method is an answer whose request was not read. */
export interface Request extends ExchangeBase {
  kind: 'http';
  method?: string;
  /** The `Host` header. */
  host?: string;
  /** The request line's target, which for a proxy is a whole URL, or a host and port. */
  path?: string;
  status?: number;
  /** Of the bodies, without chunk headers, and still compressed. */
  requestBytes: number;
  responseBytes: number;
}

export interface Handshake extends ExchangeBase {
  kind: 'tls';
  name?: string;
  /** The version that the server chose, such as `TLS 1.3`, or `alert`, `not TLS` or `unreadable answer`. */
  status?: string;
}

export type Exchange = Lookup | Request | Handshake;

export const statusOf = ({ status, flaw }: Exchange): string =>
  `${status ?? (flaw ? 'no readable answer' : 'no answer')}`;

/** The host that it is about, without a port. */
export function hostOf(
  exchange: Omit<Request, 'start' | 'untilUs'> | Pick<Lookup | Handshake, 'kind' | 'name'>,
): string | undefined {
  return exchange.kind === 'http' ? exchange.host?.replace(/:\d*$/, '') : exchange.name;
}

/** A proxy is sent a whole URL, or CONNECT with a host and port. */
export const isForProxy = ({ path = '/' }: Pick<Request, 'path'>): boolean => !path.startsWith('/') && path !== '*';
