import type { Recognised } from './candidates.js';
import { namesInCommand, namesInScript } from './command-names.js';
import { KnownSecrets } from './known.js';
import { NameKind, Names } from './names.js';
import { matchesOf } from './ranges.js';
import { recognise, recogniseArguments } from './recognise.js';
import type { Rule } from './rules/rule.js';
import { isOrdinary } from './spare.js';
import { spellingsOf } from './spellings.js';

/** Counted in fingerprints, for secrets and names apart. Nothing that has been learned is ever dropped. */
export interface Limits {
  shared: number;
  /** What each rule can still add from each kind of text in each session, once the shared room is full. */
  reserve: number;
}
export const LIMITS: Limits = { shared: 4_000_000, reserve: 1000 };

/** What has been learned from the evidence. */
export class Knowledge {
  readonly secrets = new KnownSecrets();
  readonly names = new Names();
  /** The places, such as sessions, that showed more than the limits hold. */
  readonly overflowed = new Set<string>();

  constructor(readonly limits = LIMITS) {}
}

const NOT_FOUND = /: (\S{1,256}): (?:command )?not found|command not found: (\S+)|^(\S{1,256}): command not found/gm;

/** Learns from one kind of text in one place, such as a session's output. */
export class Learner {
  #spent?: Map<string, number>;

  constructor(
    private readonly knowledge: Knowledge,
    private readonly place: string,
  ) {}

  /** A value that is a secret whatever its form. */
  secret(value: string, rule?: Rule): void {
    const { secrets } = this.knowledge;
    for (const spelling of spellingsOf(value, rule?.holds)) {
      if (!secrets.has(spelling) && !isOrdinary(spelling))
        this.#withinLimits(secrets, rule?.name ?? 'typed', () => secrets.add(spelling));
    }
  }

  readonly name = (name: string, kind: NameKind = NameKind.other): void => {
    const { names } = this.knowledge;
    if (name !== '') this.#withinLimits(names, `name ${kind}`, () => names.add(name, kind));
  };

  text(text: string): void {
    this.#take(text, recognise(text, this.knowledge.names));
    if (!text.includes('not found')) return;
    for (const match of matchesOf(NOT_FOUND, text)) this.name(match[1] ?? match[2] ?? match[3]!, NameKind.unknown);
  }

  /** Text that a shell was given to run. */
  script(script: string): void {
    namesInScript(script, this.name);
    this.text(script);
  }

  /** A line that was typed at a shell's prompt. A word alone may be a password that came too early or too late. */
  commandLine(line: string): void {
    const { names } = this.knowledge;
    if (/\s/.test(line.trim())) this.script(line);
    else this.#withinLimits(names, 'alone', () => names.typedAlone.add(line.trim(), 1));
  }

  argv(argv: string[]): void {
    namesInCommand(argv, this.name);
    recogniseArguments(argv, this.knowledge.names).forEach((found, index) => this.#take(argv[index]!, found));
  }

  #take(text: string, found: Recognised[]): void {
    for (const { range, rule } of found) this.secret(text.slice(...range), rule);
  }

  #withinLimits(store: { size: number }, account: string, add: () => void): void {
    const { limits, overflowed } = this.knowledge;
    const before = store.size;
    if (before < limits.shared) return add();
    const spent = (this.#spent ??= new Map()).get(account) ?? 0;
    if (spent >= limits.reserve) return void overflowed.add(this.place);
    add();
    this.#spent.set(account, spent + store.size - before);
  }
}
