import { simpleCommands } from '../../formats/shell-words.js';
import { SSH_VALUED } from '../../formats/ssh-options.js';
import { NameKind } from './names.js';
import { isTarget } from './targets.js';
import {
  CLIENT_PROGRAMS,
  FILE_PROGRAMS,
  HOST_PROGRAMS,
  programOf,
  SCRIPT_FLAG,
  SCRIPT_RUNNERS,
  WRAPPERS,
} from './vocabulary.js';

type OnName = (name: string, kind: NameKind) => void;

/** Scripts within scripts are read to this depth. */
const MAX_DEPTH = 4;
const MAX_WRAPPERS = 16;
const ASSIGNMENT = /^\w+=/;
const HOST_OPTION = /^(?:-[hiL]|--host|--target|--dc|--?dc-host|--rhosts?|RHOSTS?)$/;
/** Their operands are any text, such as a password that is being looked for, whatever option comes before. */
const TEXT_PROGRAM = /^(?:[efz]?grep|rg|ag|echo|printf|sed|awk|locate|findstr|git)$/;
const HOST_IN_WORD =
  /(?::\/\/|^\/\/|^\\\\|^\/v:|^(?:TCP|UDP|tcp|udp)[46]?:|^RHOSTS?=)(?:[^\s/]{0,256}@)?([\w.-]+)|@([a-z][\w.-]*)(?::|$)/;
const SSH_OPTION_WITH_VALUE = new RegExp(`^-[${SSH_VALUED}]$`);
const WRAPPER_OPTIONS_WITH_VALUES = new Map([
  ['sudo', /^(?:-\w{0,4}[ugpCDRTU]|--user)$/],
  ['sshpass', /^-v?[pfdP]$/],
  ['timeout', /^-[sk]$/],
  ['strace', /^-[eoEu]$/],
]);
const USUAL_OPTION_WITH_VALUE = /^-[uIaf]$/;
const NETEXEC = /^(?:nxc|netexec|crackmapexec)$/;
const USER_OPTION = /^(?:-[luU]|--user(?:name)?)$/;

/** The index of the first word from `from` on that is neither an option, an option's value, a number nor an assignment. */
function firstOperand(argv: string[], from: number, takesValue: RegExp): number {
  let index = from;
  while (index < argv.length && /^(?:-|\w+=|[\d.]{1,6}[smh]?$)/.test(argv[index]!))
    index += takesValue.test(argv[index]!) ? 2 : 1;
  return index;
}

function namesInOperands(program: string, words: string[], onName: OnName): void {
  if (TEXT_PROGRAM.test(program)) return;
  const takesNames = FILE_PROGRAMS.has(program) || HOST_PROGRAMS.has(program);
  const isClient = CLIENT_PROGRAMS.has(program);
  let afterOption = false;
  words.forEach((word, index) => {
    const previous = words[index - 1] ?? '';
    if (word.startsWith('-')) return void (afterOption ||= !/^-[sSkLvIiq]+$/.test(word));
    // NetExec takes a list of passwords after one option.
    const isClientHost = isClient && (!afterOption || (!previous.startsWith('-') && !NETEXEC.test(program)));
    if ((takesNames || isClientHost || HOST_OPTION.test(previous)) && !word.includes('=') && !isTarget(word))
      onName(word, NameKind.other);
    if (!takesNames && USER_OPTION.test(previous) && /^[\w.-]+$/.test(word)) onName(word, NameKind.account);
    const host = HOST_IN_WORD.exec(word);
    if (host) onName(host[1] ?? host[2]!, NameKind.other);
  });
}

/** Tells of a command's program, of any that it runs in turn, and of the hosts and files that they are given. */
export function namesInCommand(argv: string[], onName: OnName, depth = 0): void {
  let at = 0;
  while (ASSIGNMENT.test(argv[at] ?? '')) at++;
  for (let count = 0; at < argv.length && count < MAX_WRAPPERS; count++) {
    const program = programOf(argv[at]!);
    onName(program, NameKind.program);
    if (/^\w.*\//.test(argv[at]!)) onName(argv[at]!, NameKind.program);
    if (WRAPPERS.has(program)) {
      at = firstOperand(argv, at + 1, WRAPPER_OPTIONS_WITH_VALUES.get(program) ?? USUAL_OPTION_WITH_VALUE);
      continue;
    }
    if (program === 'ssh') {
      at = firstOperand(argv, at + 1, SSH_OPTION_WITH_VALUE);
      const login = argv[at] ?? '';
      if (!login.includes(':')) for (const name of [login, ...login.split('@')]) onName(name, NameKind.other);
      if (/^[\w.-]+@/.test(login)) onName(login.split('@')[0]!, NameKind.account);
      const script = argv.slice(firstOperand(argv, at + 1, SSH_OPTION_WITH_VALUE)).join(' ');
      return namesInScript(script, onName, depth + 1);
    }
    const words = argv.slice(at + 1);
    if (!SCRIPT_RUNNERS.has(program)) return namesInOperands(program, words, onName);
    const flag = words.findIndex((word) => SCRIPT_FLAG.test(word));
    const script = flag >= 0 ? words[flag + 1] : program === 'eval' ? words.join(' ') : '';
    return namesInScript(script ?? '', onName, depth + 1);
  }
}

export function namesInScript(script: string, onName: OnName, depth = 0): void {
  if (script === '' || depth > MAX_DEPTH) return;
  for (const { words, files, substitutions } of simpleCommands(script)) {
    namesInCommand(words, onName, depth);
    for (const file of files) if (!isTarget(file)) onName(file, NameKind.other);
    for (const inner of substitutions) namesInScript(inner, onName, depth + 1);
  }
}
