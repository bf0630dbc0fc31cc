import type { Describer } from '../../../kinds/describer.js';
import { suffixOf, UNNAMED } from '../../../kinds/file/describe.js';
import { pathsOf, type FileEvent } from '../../../kinds/file/event.js';
import type { Redacted } from '../../../redact/redacted.js';
import { join, own, slice, words } from '../../../redact/words.js';
import { rowOf } from '../../rows.js';
import type { FileRow, Outcome } from '../data/files.js';
import type { FlagLink } from '../data/common.js';

const DEVICE = /^\/dev\/(?:pts\/(?:\d+|ptmx)|ptmx|tty\d*|console|null|zero|full|stdout|stderr)$/;
/** To remove or replace a device's name is a change. */
const USES_OF_DEVICES = ['write', 'open', 'truncate', 'chown', 'chmod', 'touch'];

function whyNoChange(event: FileEvent): Redacted | undefined {
  const { action, files, aliases = [] } = event;
  if (action === 'io_uring') return own('audit cannot see the work that goes through it');
  if (action === 'chroot') return own('it became the root of a process');
  if (action === 'other') return own('not a call that is known to change a file');
  if (files.every((file) => 'unnamed' in file && file.unnamed === 'in-memory')) return own('never on a disk');
  const paths = [...pathsOf(event), ...aliases];
  const isDevice = paths.length > 0 && paths.every((path) => DEVICE.test(path));
  return isDevice && USES_OF_DEVICES.includes(action) ? own('a terminal or another device') : undefined;
}

export const outcomeOf = (event: FileEvent): Outcome =>
  event.error ? 'failed' : whyNoChange(event) ? 'other' : 'changed';

function namesOf({ action, files }: FileEvent, { redactor }: Describer): Redacted[] {
  if (action === 'io_uring') return [own('no file')];
  return files.map((file) => ('path' in file ? redactor.text(file.path) : UNNAMED[file.unnamed]));
}

/** A row for each of its names. */
export function rowsOf(event: FileEvent, step: number, describer: Describer, flag?: FlagLink): FileRow[] {
  const { action, target, syscall = '' } = event;
  const names = namesOf(event, describer);
  const isPlain = !(event.error ?? event.aliases ?? event.inferred ?? event.incomplete ?? event.altered);
  const suffix = suffixOf(event);
  const shared = [
    target !== undefined && words`to ${describer.redactor.text(target)}`,
    slice(suffix, suffix.search(/\w|$/)),
    !event.error && whyNoChange(event),
    ...(isPlain && !event.server ? [] : rowOf({ ...event, late: undefined }, describer, false).notes),
    event.late && own('after the step had ended'),
  ];
  return names.map((name, index): FileRow => {
    const others = join(names.toSpliced(index, 1), ', ');
    const notes = [
      others && words`${own(index > 0 ? 'from' : action === 'link' ? 'as' : 'to')} ${others}`,
      name.startsWith('?/') && own('its folder is unknown'),
      ...shared,
    ].filter((note): note is Redacted => Boolean(note));
    const verb = action === 'other' ? describer.term(syscall) : own(action);
    const row: FileRow = [name, verb, Math.floor(event.time), step];
    if (notes.length > 0 || flag) row[4] = { note: join(notes, '; '), isSecondName: index > 0 || undefined, flag };
    return row;
  });
}
