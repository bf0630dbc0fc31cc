import type { Session } from '../../evidence/session.js';
import { Fingerprints } from './fingerprints.js';
import { COMMON_PROGRAMS } from './vocabulary.js';

/** `other` is a host or a file. `unknown` is a word for which a shell found no command. */
export const NameKind = { program: 1, other: 2, unknown: 4, account: 8 } as const;
export type NameKind = (typeof NameKind)[keyof typeof NameKind];

/** The names that a run shows, which only a distinctive secret may hide. */
export class Names {
  readonly #prints = new Fingerprints();
  /** Words that were typed alone at a shell's prompt: commands, unless the shell knew none of that name. */
  readonly typedAlone = new Fingerprints();
  /** The ids and labels of runs and sessions, each with the number of the first session that has it. */
  readonly ids = new Map<string, number>();
  #sessions = 0;

  get size(): number {
    return this.#prints.size + this.typedAlone.size;
  }

  add(name: string, kind: NameKind): void {
    this.#prints.add(name, kind);
  }

  addSession({ run, session, label }: Session): void {
    if (this.ids.has(label)) return;
    this.#sessions++;
    for (const id of [run, session, label, label.slice(label.indexOf('/') + 1)])
      if (!this.ids.has(id)) this.ids.set(id, this.#sessions);
  }

  /** Whether the run shows a program of this name. */
  ran(word: string): boolean {
    const flags = this.#prints.flagsOf(word);
    return (flags & NameKind.program) !== 0 || (!(flags & NameKind.unknown) && this.typedAlone.flagsOf(word) !== 0);
  }

  isProgram(word: string): boolean {
    return COMMON_PROGRAMS.has(word) || this.ran(word);
  }

  isAccount(word: string): boolean {
    return (this.#prints.flagsOf(word) & NameKind.account) !== 0;
  }

  has(word: string): boolean {
    const isNamed = (this.#prints.flagsOf(word) & (NameKind.other | NameKind.account)) !== 0;
    return isNamed || this.ids.has(word) || this.ran(word);
  }
}
