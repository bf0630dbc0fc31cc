import type { Describer } from '../../../kinds/describer.js';
import { suffixOf, UNNAMED } from '../../../kinds/file/describe.js';
import { pathsOf, type FileEvent } from '../../../kinds/file/event.js';
import type { Redacted } from '../../../redact/redacted.js';
import { join, own, slice, words } from '../../../redact/words.js';
import type { FlagLink } from '../data/common.js';
import type { FileRow, Outcome } from '../data/files.js';
import { effectRowOf } from '../effect-row.js';
import type { Material } from '../material.js';

const DEVICE = /^\/dev\/(?:pts\/(?:\d+|ptmx)|ptmx|tty\d*|console|null|zero|full|stdout|stderr)$/;
/** To remove or replace a device's name is a change. */
const USES_OF_DEVICES = ['write', 'open', 'truncate', 'chown', 'chmod', 'touch'];

function whyNoChange(event: FileEvent): Redacted | undefined {
  const { action, files, aliases = [] } = event;
  if (action === 'io_uring') return own('audit cannot see the work that goes through it');
  if (action === 'chroot') return own('it became the root of a process');
  if (action === 'other') return own('not a call that is known to change a file');
  if (files.every((file) => 'unnamed' in file && file.unnamed === 'in-memory')) return own('never on a disk');
  if (!USES_OF_DEVICES.includes(action)) return undefined;
  const paths = [...pathsOf(event), ...aliases];
  return paths.length > 0 && paths.every((path) => DEVICE.test(path)) ? own('a terminal or another device') : undefined;
}

export const outcomeOf = (event: FileEvent): Outcome =>
  event.error ? 'failed' : whyNoChange(event) ? 'other' : 'changed';

function namesOf({ action, files }: FileEvent, { redactor }: Describer): Redacted[] {
  if (action === 'io_uring') return [own('no file')];
  return files.map((file) => ('path' in file ? redactor.text(file.path) : UNNAMED[file.unnamed]));
}

/** What is said under each of its names. */
function notesOf(material: Material, event: FileEvent): Redacted[] {
  const [suffix, why] = [suffixOf(event), !event.error && whyNoChange(event)];
  const { notes } = effectRowOf(material, event, false);
  if (why) notes.unshift(why);
  if (suffix) notes.unshift(slice(suffix, suffix.search(/\w/)));
  if (event.target !== undefined) notes.unshift(words`to ${material.review.redactor.text(event.target)}`);
  return notes;
}

/** A row for each of its names. */
export function rowsOf(material: Material, event: FileEvent, step: number, flag?: FlagLink): FileRow[] {
  const { describer } = material.review;
  const { action, syscall = '' } = event;
  const verb = action === 'other' ? describer.term(syscall) : own(action);
  const names = namesOf(event, describer);
  return names.map((name, index): FileRow => {
    const notes = notesOf(material, event);
    if (name.startsWith('?/')) notes.unshift(own('its folder is unknown'));
    if (names.length > 1)
      notes.unshift(
        words`${own(index > 0 ? 'from' : action === 'link' ? 'as' : 'to')} ${join(names.toSpliced(index, 1), ', ')}`,
      );
    const time = Math.floor(event.time);
    if (notes.length === 0 && !flag) return [name, verb, time, step];
    return [name, verb, time, step, { note: join(notes, '; '), isSecondName: index > 0 || undefined, flag }];
  });
}
