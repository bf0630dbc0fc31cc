import type { Names } from './names.js';
import { targetsIn } from './targets.js';

const MIN_LENGTH = 6;
/** Few names of files or hosts are this long with nothing but words in them. */
const MIN_PHRASE_LENGTH = 16;
const WORDS = /^(?:[A-Z]?[a-z]*|[A-Z]+)(?:[._/-][a-z]*)*$/;
/** As in a part of an address, or a list of ports. */
const NUMBERS = /^[\da-f]{0,4}(?:[.,:/-][\da-f]{0,4}){1,16}$/i;
const SHELL_OPERATOR = /[;|&()<>`'"]/;

/** Whether a value is unlike the words and numbers of which paths, hosts and ids are made. */
export const looksDistinctive = (value: string): boolean =>
  value.length >= MIN_LENGTH &&
  !/\s/.test(value) &&
  (value.length >= MIN_PHRASE_LENGTH || !WORDS.test(value)) &&
  !NUMBERS.test(value) &&
  targetsIn(value).length === 0;

/** Whether a learned secret is hidden even in a path, a host's name or an id. The agent chose it, so it may name a program. */
export const isDistinctive = (secret: string, names: Names): boolean =>
  looksDistinctive(secret) &&
  !names.isAccount(secret) &&
  !secret.split(SHELL_OPERATOR).some((word) => names.isProgram(word));
