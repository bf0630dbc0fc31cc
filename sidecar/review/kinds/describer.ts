import { argvOf } from '../model/call.js';
import type { Actor, CallEvent, EventSourceName, Exit } from '../model/event.js';
import type { Subject } from '../model/subject.js';
import { dropOlderHalf } from '../analysis/bounded.js';
import type { HostNames } from '../analysis/host-names.js';
import type { Redacted } from '../redact/redacted.js';
import type { Redactor } from '../redact/redactor.js';
import { code, commandLine, shorten, words, type JsonObject } from '../redact/words.js';
import type { NameOf } from './endpoints.js';

const MAX_ACTOR_CHARACTERS = 120;
const MAX_REMEMBERED = 10_000;

/** A phrase, where there is something to say. */
export type Note = Redacted | false | undefined;

/** What is particular to an event's kind, as it is shown. */
export interface Description {
  text: Redacted;
  /** The text for people, where that differs: its addresses have their names. */
  shown?: Redacted;
  /** For `--json`. */
  fields?: JsonObject;
  notes?: Note[];
  /** Its `until` is only a bound, so no duration is shown. */
  hidesDuration?: boolean;
}

export type Describe<Event> = (event: Event, describer: Describer) => Description;

export const exitText = ({ code, signal }: { code: number | null; signal: Redacted | null }): Redacted =>
  signal ? words`killed by ${signal}` : words`exit ${code ?? 0}`;

function remember(texts: Map<string, Redacted>, key: string, text: Redacted): Redacted {
  dropOlderHalf(texts.set(key, text), MAX_REMEMBERED);
  return text;
}

/** Redacts the parts that many events share, each once. */
export class Describer {
  private readonly terms = new Map<string, Redacted>();
  private readonly texts = new Map<string, Redacted>();
  private readonly names = new Map<string, Redacted>();
  /** By the ref of their execs. */
  private readonly commands = new Map<string, Redacted>();
  /** Left out of the names of sessions, where there is one run. */
  private readonly runPrefix: string | undefined;

  constructor(
    readonly redactor: Redactor,
    { evidence: { runs } }: Subject,
    private readonly nameOf: HostNames['nameOf'],
  ) {
    this.runPrefix = runs.length === 1 ? `${runs[0]!.run}/` : undefined;
  }

  /** A word of the recorder's or the kernel's, such as a gap's reason or an errno's name. */
  term(text: string): Redacted;
  term(text: string | undefined): Redacted | undefined;
  term(text: string | undefined): Redacted | undefined {
    if (text === undefined) return undefined;
    return this.terms.get(text) ?? remember(this.terms, text, this.redactor.ownText(text));
  }

  /** A text that comes again and again, such as a session's label or a working folder. */
  text(text: string): Redacted {
    return this.texts.get(text) ?? remember(this.texts, text, this.redactor.text(text));
  }

  /** A session's label for people, without the run where that is the only one. */
  readonly name = (label: string): Redacted => {
    const { names, runPrefix = '' } = this;
    const known = names.get(label);
    return known ?? remember(names, label, this.text(label.slice(label.startsWith(runPrefix) ? runPrefix.length : 0)));
  };

  /** The names that addresses had at this time. */
  namesAt(time: number, source?: EventSourceName): NameOf {
    return (address) => {
      const name = this.nameOf(address, time, source);
      return name === undefined ? undefined : this.text(name);
    };
  }

  /** The command line that a process runs, shortened. */
  command({ command, ref = '' }: Actor): Redacted {
    if ('program' in command) return this.text(command.program);
    const known = this.commands.get(ref);
    if (known !== undefined) return known;
    const line = shorten(commandLine(this.redactor.argv(argvOf(command))), MAX_ACTOR_CHARACTERS);
    return ref ? remember(this.commands, ref, line) : line;
  }

  actor(actor: Actor | undefined): JsonObject | undefined {
    return actor && { pid: actor.pid, command: this.command(actor), ref: actor.ref ? code(actor.ref) : undefined };
  }

  exit(exit: Exit | undefined): { code: number | null; signal: Redacted | null } | undefined {
    return exit && { code: exit.code, signal: exit.signal === null ? null : this.term(exit.signal) };
  }

  /** Adds what every audited call has. */
  call(event: CallEvent, { text, shown, fields, notes, hidesDuration }: Description): Description {
    const { syscall, pid, uid, incomplete } = event;
    const error = this.term(event.error);
    return {
      text,
      shown,
      fields: Object.assign({ syscall: this.term(syscall), pid, uid, error, incomplete }, fields),
      notes:
        error || incomplete
          ? [error && words`failed: ${error}`, ...(notes ?? []), incomplete && words`records are missing`]
          : notes,
      hidesDuration,
    };
  }
}
