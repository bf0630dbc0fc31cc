import { sha256 } from '../../../evidence/signature.js';
import { rulesFor } from '../audit/rules.js';

let digests: string[] | undefined;

/** This version's audit rules, in a form that is short enough for the witness's status. */
export const ruleDigests = (): string[] =>
  (digests ??= rulesFor(process.arch).map(({ line }) => sha256(line).slice(0, 8)));
