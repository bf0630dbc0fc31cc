import type { Redacted } from '../../redact/redacted.js';
import { code, join, listSome, own, words } from '../../redact/words.js';
import type { Describe, Describer } from '../describer.js';
import type { FileEvent } from './event.js';

export const UNNAMED = {
  'in-memory': own('a file in memory'),
  'open-already': own('a file that it had open'),
  unknown: own('an unnamed file'),
};

export function suffixOf({ value, hasNoNameYet, setIdMode }: FileEvent): Redacted {
  if (value) return words` to ${code(value)}`;
  if (hasNoNameYet) return own(', with no name yet');
  return setIdMode ? words` with mode ${code(setIdMode.toString(8))}` : own('');
}

function textOf(event: FileEvent, files: Redacted[], describer: Describer): Redacted {
  const { action, target, syscall = '' } = event;
  if (action === 'io_uring') return own('io_uring set up: audit cannot see the work that goes through it');
  const verb = action === 'other' ? words`system call ${describer.term(syscall)}` : own(action);
  const named = target === undefined ? files : [...files, describer.redactor.text(target)];
  return words`${verb} ${named.length === 1 ? named[0]! : join(named, ' -> ')}${suffixOf(event)}`;
}

export const describeFile: Describe<FileEvent> = (event, describer) => {
  const { redactor } = describer;
  const { inferred } = event;
  const files = event.files.map((file) => ('path' in file ? redactor.text(file.path) : UNNAMED[file.unnamed]));
  const paths = files.filter((_text, index) => 'path' in event.files[index]!);
  const others = event.aliases?.map((path) => redactor.text(path)).filter((path) => !paths.includes(path));
  const aliases = others?.length ? others : undefined;
  return describer.call(event, {
    text: textOf(event, files, describer),
    fields: { paths, aliases, inferred },
    notes: [aliases && words`also named ${listSome(aliases, ', ')}`, inferred && own('path inferred')],
  });
};
