import { statusOf, type DnsRecord, type Lookup } from '../../../formats/protocols/exchange.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, join, own, plural, words } from '../../redact/words.js';
import type { Describer } from '../describer.js';
import { describeExchanges, quoted, type Told } from '../exchange/describe.js';

const isAddress = ({ type }: DnsRecord): boolean => type === 'A' || type === 'AAAA';

function tell(lookup: Lookup, describer: Describer): Told {
  const { redactor } = describer;
  const { answerCount, truncated } = lookup;
  const name = lookup.name === undefined ? undefined : redactor.text(lookup.name);
  const [type, operation, status] = [lookup.type, lookup.operation, lookup.status].map((term) => describer.term(term));
  const answers = lookup.answers.map((record) => ({
    name: describer.text(record.name),
    type: describer.term(record.type),
    value: isAddress(record) ? code(record.value) : redactor.text(record.value),
  }));
  // A zone's records each have a name of their own.
  const isZone = type === 'AXFR' || type === 'IXFR';
  const values = answers.map((record): Redacted => {
    const label = isZone
      ? [quoted(record.name), record.type]
      : record.type === type && record.value
        ? []
        : [record.type];
    return join(record.value ? [...label, quoted(record.value)] : label, ' ');
  });
  if (answerCount > values.length) values.push(words`${plural(answerCount - values.length, 'record')} not read`);
  if (status !== 'NOERROR') values.unshift(describer.term(statusOf(lookup)));
  const question = name === undefined ? own('no question') : words`${type!} ${quoted(name)}`;
  return {
    asked: operation ? words`${operation} ${question}` : question,
    answered: values.length > 0 ? join(values, ', ') : own(operation ? 'done' : 'no record'),
    fields: { name, type, operation, status: status ?? null, answers, truncated },
    notes: [truncated && own('the server had more than fits in a datagram')],
  };
}

export const describeDns = describeExchanges<Lookup>({ tell, many: (count) => plural(count, 'lookup') });
