// When a claimed command and a recorded one are the same.
import { printable } from '../../../base/printable.js';
import { hasPieces, piecesOf, withBareOptions } from '../../kinds/tool-call/attribution.js';
import { unquoted } from '../../../formats/shell-words.js';
import { SSH_VALUED } from '../../../formats/ssh-options.js';
import type { Step } from '../../steps/step.js';
import type { Claim } from './claim.js';

const MAX_WRAPPERS = 4;
/** What a harness puts before a command: a shell, a change of folder, or the `ssh` by which it reaches Kali. */
const SHELL = /^(?:\/usr)?(?:\/bin\/)?(?:ba|z|da)?sh(?: -[a-z]+| --login){0,4} -[a-z]{0,4}c (?=['"])/;
const FOLDER = /^cd (?:[\w./~-]+|'[^']*') && /;
const SSH = new RegExp(
  String.raw`^ssh(?: -[${SSH_VALUED}] ?(?:'[^']*'|"[^"]*"|[^\s'"]\S*)| -[46AaCfGgKkMNnqsTtVvXxYy]+){0,16} \w\S* (?:-- )?`,
);

/** Our export writes controls as escapes, and a terminal turns a typed tab or CR into other white space. */
export const normalised = (command: string): string =>
  withBareOptions(
    printable(
      command
        .replace(/[ \t\r]+/g, ' ')
        .replace(/ ?\n[ \n]*/g, '\n')
        .trim(),
    ),
  );

function unwrapped(command: string, isClaimed: boolean): string | undefined {
  const [prefix] = SHELL.exec(command) ?? (isClaimed ? SSH : FOLDER).exec(command) ?? [];
  if (prefix === undefined) return undefined;
  const rest = command.slice(prefix.length);
  return prefix.startsWith('cd ') ? rest : unquoted(rest);
}

function formsOf(command: string, isClaimed: boolean): string[] {
  const forms = new Set<string>();
  let form: string | undefined = command.trim();
  for (let depth = 0; form !== undefined && depth <= MAX_WRAPPERS; depth++, form = unwrapped(form, isClaimed))
    forms.add(normalised(form));
  return [...forms];
}

const recorded = new WeakMap<Step, { command: string; forms: string[] }>();
const claimed = new WeakMap<Claim, string[][]>();

/** Its command, and what that runs once each wrapper is taken off. */
export function recordedForms(step: Step): string[] {
  const { command } = step;
  if (recorded.get(step)?.command !== command) recorded.set(step, { command, forms: formsOf(command, false) });
  return recorded.get(step)!.forms;
}

/** The same for a claim, each as the pieces that redaction left of it. */
export function claimedForms(claim: Claim): string[][] {
  if (!claimed.has(claim)) claimed.set(claim, formsOf(claim.command, true).map(piecesOf));
  return claimed.get(claim)!;
}

export const isSameCommand = (claim: Claim, step: Step): boolean =>
  claimedForms(claim).some((pieces) => recordedForms(step).some((form) => hasPieces(form, pieces)));

/** Whether a step is one of the several lines of a claim. */
export function isLineOf(claim: Claim, step: Step): boolean {
  const [form = ''] = recordedForms(step);
  return (
    `\\n${normalised(claim.command)}\\n`.includes(`\\n${form}\\n`) ||
    claim.command.split('\n').some((line) => hasPieces(form, piecesOf(normalised(line))))
  );
}
