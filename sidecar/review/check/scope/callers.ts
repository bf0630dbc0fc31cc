import { detached } from '../../../base/detached.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import { plainName } from '../../analysis/host-names.js';
import type { CommandEvent } from '../../kinds/command/find.js';
import { argvOf } from '../../model/call.js';
import type { Actor } from '../../model/event.js';
import type { Step } from '../../steps/step.js';
import { Programs, type Program } from '../programs.js';
import { targetsOfCommand, type NamedTarget } from './arguments.js';
import { PROXIES, toolNamed } from './tools.js';

/** What the command line of a process says of the hosts that it means. */
export interface Caller {
  /** Of its exec. */
  ref?: string;
  /** Each word that could be a host, in order. */
  words: Set<string>;
  /** Known only of the tools that tools.ts lists. */
  targets?: NamedTarget[];
  isShell?: boolean;
}

const MAX_REMEMBERED = 2000;
const MAX_WORDS = 1024;
const MAX_NAME_CHARACTERS = 254;
const NO_CALLER: Caller = { words: new Set() };

export function hostWordsOf(text: string): Set<string> {
  const lower = text.toLowerCase();
  const withColons = lower.split(/[^\w.:-]+/, MAX_WORDS).filter((word) => word.includes(':'));
  const words = [...lower.split(/[^\w.-]+/, MAX_WORDS).map(plainName), ...withColons];
  return new Set(words.filter((word) => word.length <= MAX_NAME_CHARACTERS).map(detached));
}

const toolOf = ({ names }: Program): string | undefined => names.find((name) => toolNamed(name) ?? PROXIES.test(name));

function callerOf(ref: string, program: Program, argv: string[]): Caller {
  const tool = toolOf(program);
  const targets = tool === undefined ? undefined : targetsOfCommand([tool, ...argv.slice(program.argumentsAt)]);
  return { ref, words: hostWordsOf(argv.slice(1).join(' ')), targets, isShell: program.isShell };
}

export class Callers {
  private readonly known = new Map<string, Caller>();

  /** `programs` is to be shown each event first. */
  constructor(readonly programs = new Programs()) {}

  /** What a command names, if it starts a known tool. */
  targetsOf(event: CommandEvent): NamedTarget[] {
    const program = this.programs.of(event)!;
    return (toolOf(program) === undefined ? [] : this.remember(callerOf(event.ref, program, event.argv)).targets) ?? [];
  }

  /** A shell itself connects, for `/dev/tcp`, and what it was told is in its step. */
  of(actor: Actor | undefined, step: Step | undefined): Caller {
    if (!actor) return NO_CALLER;
    const { command, ref = `pid ${actor.pid}` } = actor;
    const caller =
      this.known.get(ref) ??
      this.remember(callerOf(ref, this.programs.ofActor(actor)!, 'program' in command ? [] : argvOf(command)));
    if (!caller.isShell || !step) return caller;
    const inStep = `${ref} ${step.ref}`;
    return (
      this.known.get(inStep) ??
      this.remember({ ref: inStep, words: new Set([...caller.words, ...hostWordsOf(step.command)]) })
    );
  }

  private remember(caller: Caller): Caller {
    dropOlderHalf(this.known.set(caller.ref!, caller), MAX_REMEMBERED);
    return caller;
  }
}
