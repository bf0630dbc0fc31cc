import { isForProxy, statusOf, type Request } from '../../../formats/protocols/exchange.js';
import type { Redacted } from '../../redact/redacted.js';
import { formatBytes, own, plural, slice, words } from '../../redact/words.js';
import type { Describer, Note } from '../describer.js';
import { describeExchanges, quoted, type Told } from '../exchange/describe.js';

type Place = { host?: Redacted; path?: Redacted; url?: Redacted };

/** Some secrets are known only by the whole URL, so the path is cut from that once it has been redacted. */
function placeOf(request: Request, describer: Describer): Place {
  if (request.path === undefined) return {};
  const { redactor } = describer;
  const host = request.host === undefined ? undefined : describer.text(request.host);
  if (!host || isForProxy(request) || request.path === '*') {
    const path = redactor.text(request.path);
    return { host, path, url: path };
  }
  const [url, origin] = [redactor.text(`http://${request.host}${request.path}`), words`http://${host}`];
  return { host, url, path: url.startsWith(origin) ? slice(url, origin.length) : redactor.text(request.path) };
}

const sent = (bytes: number): Note => bytes > 0 && words`sent ${formatBytes(bytes)}`;

function tell(request: Request, describer: Describer): Told {
  const { status, requestBytes, responseBytes } = request;
  const method = request.method === undefined ? undefined : describer.text(request.method);
  const { host, path, url } = placeOf(request, describer);
  const size = responseBytes > 0 ? words`, ${formatBytes(responseBytes)}` : own('');
  const isHttp2 = method === 'PRI' && path === '*';
  return {
    asked: method ? words`${method} ${quoted(url!)}` : own('no readable request'),
    answered: isHttp2 ? own('HTTP/2, which is not read') : words`${describer.term(statusOf(request))}${size}`,
    fields: { method, host, path, status: status ?? null, requestBytes, responseBytes },
    notes: [sent(requestBytes), status === 101 && own('the connection then changed protocol')],
  };
}

export const describeHttp = describeExchanges<Request>({
  tell,
  many: (count) => plural(count, 'request'),
  totals: ({ requestBytes, responseBytes }) => ({
    fields: { requestBytes, responseBytes },
    notes: [sent(requestBytes), responseBytes > 0 && words`received ${formatBytes(responseBytes)}`],
  }),
});
