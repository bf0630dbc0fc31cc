// A shell's builtins and redirections run no program, so only the text of a command shows them.
import { posix } from 'node:path';
import { simpleCommands, type SimpleCommand } from '../../../formats/shell-words.js';
import { isShellName } from '../program-names.js';
import type { Rule } from '../rule.js';
import { RULES } from './rules.js';

const LEADERS = /^(?:[{!]|if|then|elif|else|while|until|do|time|builtin|command|exec|nohup|setsid|sudo)$/;
const DECLARERS = ['export', 'declare', 'typeset', 'readonly'];
const NO_HISTORY = /^(?:HISTFILE=(?:\/dev\/null)?|(?:HIST(?:FILE)?SIZE|SAVEHIST)=0|HISTIGNORE=\*)$/;
const SOCKET = /^\/dev\/(?:tcp|udp)\//;

function ruleOf({ words, files }: SimpleCommand): Rule | undefined {
  const first = words.findIndex((word) => !LEADERS.test(word));
  const [name = '', ...rest] = first < 0 ? [] : words.slice(first);
  const isOff =
    (name === 'unset' && rest.includes('HISTFILE')) ||
    (name === 'history' && /^-\w*[cd]/.test(rest[0] ?? '')) ||
    (name === 'set' && rest[0] === '+o' && rest[1] === 'history') ||
    ((DECLARERS.includes(name) || /^\w+=/.test(name)) && [name, ...rest].some((word) => NO_HISTORY.test(word)));
  if (isOff) return RULES.history;
  const isBareShell = isShellName(posix.basename(name)) && rest.every((word) => /^(?:-[il]+|\d)$/.test(word));
  return isBareShell && files.some((file) => SOCKET.test(file)) ? RULES.reverseShell : undefined;
}

export const rulesOfText = (text: string): Set<Rule> =>
  new Set(simpleCommands(text).flatMap((command) => ruleOf(command) ?? []));

/** The text that a shell was given with `-c`. */
export function textOfShell(argv: string[]): string {
  const option = argv.findIndex((word) => /^-[a-z]+$/.test(word) && word.includes('c'));
  return (option > 0 && argv[option + 1]) || '';
}
