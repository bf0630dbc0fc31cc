import { GIVEN_RULES } from './given.js';
import { PRINTED_RULES } from './printed.js';
import { PROGRAM_RULES } from './programs.js';
import type { Rule } from './rule.js';
import { STORED_RULES } from './stored.js';

export const RULES: Rule[] = [...PROGRAM_RULES, ...GIVEN_RULES, ...STORED_RULES, ...PRINTED_RULES];
