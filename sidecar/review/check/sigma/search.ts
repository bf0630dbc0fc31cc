// One search of a rule's `detection`: a map of fields, a list of such maps, or keywords.
import { joined, leaf, not, type Expression, type Test } from './expression.js';
import type { LogSource } from './log-sources.js';
import { comparisonOf, matcherOf } from './modifiers.js';
import { isMap, listOf, quoted, Unusable } from './unusable.js';
import { checkUserNames } from './users.js';
import type { Reading, Values } from './values.js';
import type { Matches } from './wildcards.js';

export interface SearchOptions {
  source: LogSource;
  /** Patterns are compiled when they are first used, so a mistake in one is not found now. */
  isLazy: boolean;
}

const MAX_VALUE_CHARACTERS = 2000;

const ANYTHING: Matches = () => true;

const hasValue = (field: string): Expression =>
  leaf({ fields: [field], passes: (values) => values(field).some('proven', false, ANYTHING) });

function fieldNamed(given: string, { category, fields }: LogSource): string {
  const field = Object.keys(fields).find((name) => name.toLowerCase() === given.toLowerCase());
  if (!field) throw new Unusable(`the field ${quoted(given)} is not recorded for ${category}`);
  return field;
}

function referenceTest(field: string, other: string, modifiers: string[], reading: Reading): Test {
  const read = (values: Values, name: string): string[] => values(name).texts(reading, !modifiers.includes('cased'));
  const fits = (text: string, part: string): boolean => {
    if (modifiers.includes('contains')) return text.includes(part);
    if (modifiers.includes('startswith')) return text.startsWith(part);
    return modifiers.includes('endswith') ? text.endsWith(part) : text === part;
  };
  return {
    fields: [field, other],
    passes: (values) => read(values, field).some((text) => read(values, other).some((part) => fits(text, part))),
  };
}

function valueTest(fields: string[], texts: string[], modifiers: string[], reading: Reading, isLazy: boolean): Test {
  const kind = comparisonOf(modifiers);
  const ignoresCase = kind === 'text' && !modifiers.includes('cased');
  let matches: Matches | undefined = isLazy ? undefined : matcherOf(kind, texts, modifiers);
  return {
    fields,
    passes(values) {
      matches ??= matcherOf(kind, texts, modifiers, isLazy);
      for (const field of fields) if (values(field).some(reading, ignoresCase, matches)) return true;
      return false;
    },
  };
}

function existence(field: string, given: unknown): Expression {
  const word = String(given).toLowerCase();
  if (word !== 'true' && word !== 'false') throw new Unusable(`"${field}|exists" needs true or false`);
  return word === 'true' ? hasValue(field) : not(hasValue(field));
}

/** One `Field|modifier: values`. Without a field's name, the values are keywords. */
function entryOf(key: string, given: unknown, isNegated: boolean, { source, isLazy }: SearchOptions): Expression {
  const [name = '', ...written] = key.split('|').map((word) => word.trim());
  const modifiers = written.map((word) => word.toLowerCase());
  const [kind, items, differs] = [comparisonOf(modifiers), listOf(given), modifiers.includes('neq')];
  const reading = isNegated === differs ? 'possible' : 'proven';
  const field = name === '' ? undefined : fieldNamed(name, source);
  if (items.length === 0) throw new Unusable(`${quoted(key)} has no value`);
  if (items.some((item) => item !== null && typeof item !== 'string'))
    throw new Unusable(`${key ? quoted(key) : 'a list of keywords'} has a list or a map where a value belongs`);
  if (!field && (kind === 'exists' || kind === 'fieldref' || differs || items.includes(null)))
    throw new Unusable('a keyword must be a text');
  if (kind === 'exists') return existence(field!, given);
  if (!field && kind === 'text' && !modifiers.some((one) => one.endsWith('with'))) modifiers.push('contains');

  const texts = items.filter((item) => typeof item === 'string');
  if (texts.some(({ length }) => length > MAX_VALUE_CHARACTERS))
    throw new Unusable(`${quoted(key)} has a value of more than ${MAX_VALUE_CHARACTERS} characters`);
  if (field?.endsWith('User') && kind === 'text') checkUserNames(texts, modifiers);
  const groups = modifiers.includes('all') || kind === 'fieldref' ? texts.map((text) => [text]) : [texts];
  const tests = groups.flatMap((group) => {
    if (group.length === 0) return [];
    if (kind === 'fieldref') return leaf(referenceTest(field!, fieldNamed(group[0]!, source), modifiers, reading));
    return leaf(valueTest(field ? [field] : source.keywordFields, group, modifiers, reading, isLazy));
  });
  if (items.includes(null)) tests.push(not(hasValue(field!)));
  const fits = joined(modifiers.includes('all') ? 'and' : 'or', tests);
  return differs ? joined('and', [hasValue(field!), not(fits)]) : fits;
}

/** A search that is negated keeps a rule from matching, so it reads only what the evidence proves. */
export function searchOf(name: string, search: unknown, isNegated: boolean, options: SearchOptions): Expression {
  const items = listOf(search);
  const [maps, keywords] = [items.filter(isMap), items.filter((item) => !isMap(item))];
  if (search === null || items.length === 0 || maps.some((map) => Object.keys(map).length === 0))
    throw new Unusable(`the search ${quoted(name)} is empty`);
  const choices = maps.map((map) =>
    joined(
      'and',
      Object.entries(map).map(([key, given]) => entryOf(key, given, isNegated, options)),
    ),
  );
  return joined('or', keywords.length > 0 ? [...choices, entryOf('', keywords, isNegated, options)] : choices);
}
