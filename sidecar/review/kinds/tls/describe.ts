import { statusOf, type Handshake } from '../../../formats/protocols/exchange.js';
import { own, plural, words } from '../../redact/words.js';
import type { Describer } from '../describer.js';
import { describeExchanges, quoted, type Told } from '../exchange/describe.js';

function tell(handshake: Handshake, describer: Describer): Told {
  const name = handshake.name === undefined ? undefined : describer.text(handshake.name);
  return {
    asked: name ? words`hello for ${quoted(name)}` : own(handshake.flaw ? 'hello' : 'hello with no name'),
    answered: describer.term(statusOf(handshake)),
    fields: { name, status: describer.term(handshake.status) ?? null },
  };
}

export const describeTls = describeExchanges<Handshake>({ tell, many: (count) => plural(count, 'handshake') });
