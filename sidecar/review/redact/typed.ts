import { readCommand, type Session } from '../../evidence/session.js';
import type { Stream } from '../model/terminal/events.js';
import { TerminalModel, type EnteredLine } from '../model/terminal/model.js';
import { BlockLearner } from './blocks.js';
import { Learner, type Knowledge } from './knowledge.js';
import { NameKind } from './names.js';
import { COMMON_PROGRAMS, programOf } from './vocabulary.js';

const SHELL_PROMPT = /(?:^|[@:/~\]─]\S{0,256} ?|sh-[\d.]{1,8})[$#%] $|^PS .{0,256}> $/;
const USER_IN_PROMPT = /(?<![\w.-])([\w.-]{1,32})[@㉿]([\w.-]{1,64})|password for ([\w.-]{1,32}):/;
const SHELL_SYNTAX = / (?:-{1,2}[a-zA-Z]|[~.]{0,2}\/|[|>]|&&|\d{1,3}\.\d{1,3}\.)|; /;
/** A command that reads its password from the session's own stdin. */
const READS_PASSWORD = /^[^|<]{0,256}?(?:\bsudo(?: -\w+){0,4}? -\w{0,4}S|--password-stdin)\b[^<]*$/;

const isCommandLine = (text: string): boolean =>
  COMMON_PROGRAMS.has(programOf(text.trim().split(' ', 1)[0]!)) && SHELL_SYNTAX.test(text);

/** A command that is typed ahead can miss its echo too, so several words count only where the prompt asks for something. */
const isAnswer = (text: string, prompt: string): boolean =>
  prompt !== '' && (!/\s/.test(text.trim()) || /[:?：]\s*$|pass(?:word|phrase)/i.test(prompt));

/** Learns from what one session's terminal showed, and from what was typed into it. */
export class TerminalSecrets {
  readonly #model: TerminalModel;
  readonly #input: Learner;
  readonly #shown: Record<Stream, BlockLearner>;
  readonly #erased: Record<Stream, BlockLearner>;
  readonly #typed: BlockLearner;
  #awaitsPassword: boolean;

  constructor(session: Session, knowledge: Knowledge) {
    this.#model = new TerminalModel(session);
    const output = new Learner(knowledge, session.label);
    const perStream = () => ({ stdout: new BlockLearner(output), stderr: new BlockLearner(output) });
    [this.#shown, this.#erased] = [perStream(), perStream()];
    this.#input = new Learner(knowledge, session.label);
    this.#typed = new BlockLearner(this.#input);
    this.#awaitsPassword = session.opening?.kind === 'pipes' && READS_PASSWORD.test(readCommand(session) ?? '');
  }

  /** Reads what has been recorded since the last call. While the session is `live`, an unfinished line waits. */
  update(live: boolean): void {
    for (const event of this.#model.scan(live)) {
      if (event.kind === 'block') (event.erased ? this.#erased : this.#shown)[event.stream].block(event.text);
      else this.#entered(event);
    }
    this.#typed.flush();
  }

  /**
   * The recorder marks input as hidden when the session's own terminal has its echo off. Under `ssh` or sudo's `use_pty`
   * that terminal is raw and the prompt is on another, so a line also counts when it answers a prompt and is not echoed.
   */
  #entered({ text, prompt, hidden, echoed, exact }: EnteredLine): void {
    const learner = this.#input;
    const isUnseen = hidden || (!echoed && isAnswer(text, prompt)) || this.#awaitsPassword;
    this.#awaitsPassword = false;
    const [, user, host, asked] = USER_IN_PROMPT.exec(prompt) ?? [];
    learner.name(user ?? asked ?? '', NameKind.account);
    learner.name(host ?? '');
    if (isUnseen && isCommandLine(text)) return learner.script(text);
    if (isUnseen) learner.secret(text);
    // Where the program supplied part of a line, the keys alone may give a wrong value.
    if (!exact) return;
    if (SHELL_PROMPT.test(prompt)) learner.commandLine(text);
    else this.#typed.line(text);
  }
}
