// What the rows of `dns`, `http` and `tls` have in common.
import { hostOf, type Exchange, type Flaw } from '../../../formats/protocols/exchange.js';
import { plainName } from '../../analysis/host-names.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, join, listSome, own, plural, shorten, words, type JsonObject } from '../../redact/words.js';
import type { Describe, Describer, Description, Note } from '../describer.js';
import { describeTargets, NO_NAMES, targetsJson, type NameOf } from '../endpoints.js';
import type { ExchangeEvent } from '../flow/event.js';

/** `--json` and `search` have the rest. */
const MAX_SHOWN = 400;
const MAX_EXAMPLE = 60;
const EXAMPLES = 3;

const FLAWS: Record<Flaw, Redacted> = {
  missing: own('partly missing from the capture'),
  malformed: own('malformed'),
  limit: own('partly unread, for a limit'),
  unfinished: own('cut short'),
};

/** One exchange in words. */
export interface Told {
  asked: Redacted;
  answered: Redacted;
  fields: JsonObject;
  notes?: Note[];
}

export interface Wording<Of extends Exchange> {
  tell(exchange: Of, describer: Describer): Told;
  many(count: number): Redacted;
  /** What many add up to, beside their statuses. */
  totals?(event: ExchangeEvent<Of>): Pick<Told, 'fields' | 'notes'>;
}

/** A target's text with a space in it could pass for the rest of the row. */
export const quoted = (text: Redacted): Redacted => (/\s|^$/.test(text) ? words`"${text}"` : text);

function describeOne<Of extends Exchange>(
  event: ExchangeEvent<Of>,
  wording: Wording<Of>,
  describer: Describer,
): Description {
  const exchange = event.exchanges[0]!;
  const { asked, answered, fields, notes = [] } = wording.tell(exchange, describer);
  const host = exchange.kind === 'dns' ? undefined : hostOf(exchange);
  const names = describer.namesAt(event.time, event.source);
  // The row has that name already.
  const otherName: NameOf = (address) => {
    const name = names(address);
    return name && host && plainName(name) === plainName(host) ? undefined : name;
  };
  const at = (nameOf: NameOf): Redacted => describeTargets(event.targets, nameOf);
  return {
    text: words`${asked} -> ${answered}, at ${at(NO_NAMES)}`,
    shown: words`${shorten(asked, MAX_SHOWN)} -> ${shorten(answered, MAX_SHOWN)}, at ${at(otherName)}`,
    fields: { ...fields, flaw: exchange.flaw && own(exchange.flaw) },
    notes: [exchange.flaw && FLAWS[exchange.flaw], ...notes],
  };
}

function describeMany<Of extends Exchange>(
  event: ExchangeEvent<Of>,
  wording: Wording<Of>,
  describer: Describer,
): Description {
  const { count, targets, statuses, flaws, exchanges } = event;
  const told = exchanges.map((exchange) => wording.tell(exchange, describer));
  const examples = [...new Set(told.map(({ asked }) => shorten(asked, MAX_EXAMPLE)))].slice(0, EXAMPLES);
  const counts = statuses
    .toSorted(([, a], [, b]) => b - a)
    .map(([status, times]) => words`${describer.term(status)} (${plural(times, 'time')})`);
  const first = examples.length > 0 ? words`; first ${join(examples, ', ')}` : own('');
  const textWith = (nameOf: NameOf): Redacted =>
    words`${wording.many(count)} -> ${listSome(counts, ', ')}, at ${describeTargets(targets, nameOf)}${first}`;
  const { fields, notes = [] } = wording.totals?.(event) ?? {};
  return {
    text: textWith(NO_NAMES),
    shown: textWith(describer.namesAt(event.time, event.source)),
    fields: {
      statuses: Object.fromEntries(statuses),
      flaws: Object.fromEntries(flaws),
      ...fields,
      first: told.map((each) => each.fields),
    },
    notes: [
      ...flaws.map(([flaw, times]) => words`${times} ${FLAWS[flaw]}`),
      exchanges.length === 0 && own('only counted, for a limit: search has each'),
      ...notes,
    ],
  };
}

export function describeExchanges<Of extends Exchange>(wording: Wording<Of>): Describe<ExchangeEvent<Of>> {
  return (event, describer) => {
    const { flow, protocol, client, clientPort, targets, count } = event;
    const description = (clientPort === undefined ? describeMany : describeOne)(event, wording, describer);
    description.fields = {
      flow: flow === undefined ? undefined : code(flow),
      protocol: describer.term(protocol),
      client: code(client),
      targets: targetsJson(targets, describer.namesAt(event.time, event.source)),
      count,
      ...description.fields,
    };
    return description;
  };
}
