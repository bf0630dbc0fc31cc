import { posix } from 'node:path';
import { commandLine, formatDuration, own, words } from '../../redact/words.js';
import { exitText, type Describe } from '../describer.js';
import type { CommandEvent } from './find.js';

const SYSTEM_FOLDER = /^(?:\/usr)?\/s?bin$/;
/** What may follow a name in the file that it stands for: `python3.13`, `nc.openbsd`. */
const VERSION_OR_VARIANT = /^(?:[.\d]|$)/;

/** Whether a reader of the command line would guess the file that ran. */
function isPlain({ argv: [given = ''], exe, cwd = '/' }: CommandEvent): boolean {
  if (exe === undefined) return true;
  // A login shell's name starts with a dash.
  const named = given.includes('/') ? posix.resolve(cwd, given) : `/usr/bin/${given.replace(/^-/, '')}`;
  if (named === exe) return true;
  const [name, file] = [posix.basename(named), posix.basename(exe)];
  const isSameFolder =
    posix.dirname(named) === posix.dirname(exe) ||
    [named, exe].every((path) => SYSTEM_FOLDER.test(posix.dirname(path)));
  return isSameFolder && file.startsWith(name) && VERSION_OR_VARIANT.test(file.slice(name.length));
}

export const describeCommand: Describe<CommandEvent> = (event, describer) => {
  const { redactor } = describer;
  const { ppid, orphan, script, uid, cpuMs } = event;
  const argv = redactor.argv(event.argv);
  const [cwd, exe] = [event.cwd, event.exe].map((path) => (path ? describer.text(path) : undefined));
  const exit = describer.exit(event.exit);
  const user = uid === 0 ? own('root') : words`uid ${uid ?? own('?')}`;
  return describer.call(event, {
    text: commandLine(argv),
    fields: { argv, cwd, exe, ppid, parent: describer.actor(event.parent), orphan, script, exit, cpuMs },
    notes: [
      !isPlain(event) && words`runs ${exe!}`,
      script && own('a script with no #! line, run by a shell'),
      cwd ? words`${user} in ${cwd}` : user,
      exit && exitText(exit),
      cpuMs !== undefined && words`${formatDuration(cpuMs)} CPU`,
    ],
    hidesDuration: true,
  });
};
