// Compares what a claim says came of its command with its step.
import type { Session } from '../../../evidence/locate.js';
import { readCommand } from '../../../evidence/session.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import { REDACTED } from '../../kinds/tool-call/attribution.js';
import type { Exit } from '../../model/event.js';
import type { Subject } from '../../model/subject.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import { lengthOf, sliceRanges } from '../../steps/text-store.js';
import type { Claim, ClaimedOutput } from './claim.js';
import { Search, squeezed, withoutControls } from './lines.js';
import { differenceIn, type LineDifference, type Recorded } from './output.js';
import { RawTerminal } from './raw-terminal.js';
import { Sessions } from './sessions.js';

/** Of a longer output, only half of this from each end is compared. */
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const MAX_HELD_TERMINALS = 16;
const MARK = /___CMD_|_(?:START|END)_\d{10}|:\$\?"/;

/** A shell gives 128 and more for a signal, where SSH and process accounting name it. */
function isSameExit(claimed: Exit, recorded: Exit): boolean {
  const isKilled = ({ code, signal }: Exit): boolean => signal !== null || (code ?? 0) > 128;
  return claimed.signal !== null || recorded.signal !== null
    ? isKilled(claimed) && isKilled(recorded)
    : claimed.code === recorded.code;
}

export class Comparer {
  steps!: Steps;
  private readonly terminals = new Map<string, RawTerminal>();
  /** What has been worked out since the evidence was last read on. */
  private known: { sessions?: Sessions; parents?: Set<string | undefined>; inputs?: Map<Session, string | null> } = {};
  private readonly differences = new WeakMap<Claim, Map<string, LineDifference | undefined>>();

  constructor(readonly subject: Subject) {}

  /** Call it after each reading of the evidence. */
  update(steps: Steps): void {
    this.steps = steps;
    this.known = {};
  }

  get sessions(): Sessions {
    return (this.known.sessions ??= new Sessions(this.subject));
  }

  /** Whether the step is in the session, and of the kind, that the claim names. */
  mayBeOf({ sessionId, isOneShot }: Claim, step: Step): boolean {
    if (step.delimitedBy === 'unplaced' || (isOneShot !== undefined && isOneShot !== (step.delimitedBy === 'one-shot')))
      return false;
    return sessionId === undefined || this.subject.find(step.session)?.session === sessionId;
  }

  agrees(claim: Claim, step: Step): boolean {
    return !this.hasOtherExit(claim, step) && !this.differenceOf(claim, step);
  }

  hasOtherExit(claim: Claim, step: Step): boolean {
    const { exit } = claim;
    return exit !== undefined && step.exit !== null && !isSameExit(exit, step.exit) && !this.isVerbatim(claim, step);
  }

  differenceOf(claim: Claim, step: Step): LineDifference | undefined {
    const known = this.differences.get(claim) ?? new Map<string, LineDifference | undefined>();
    if (!known.has(step.ref)) {
      let difference;
      for (const output of claim.outputs()) difference ??= this.compare(claim, output, step);
      if (difference && this.isVerbatim(claim, step)) difference = undefined;
      // A mere slice would keep the whole output alive.
      this.differences.set(claim, known.set(step.ref, structuredClone(difference)));
    }
    return known.get(step.ref);
  }

  /** Undefined if it is too large to be held. */
  outputOf({ output }: Step): string | undefined {
    return lengthOf(output) > MAX_OUTPUT_BYTES ? undefined : this.steps.read(output).toString();
  }

  /** Whether a claim's keys reached its session, though no step shows them, as with a password. */
  isInput(claim: Claim): boolean {
    return claim.isTyped === true && this.wasSent(claim, this.sessions.typedInto(claim.sessionId));
  }

  /** Whether any of these sessions was sent the claim's command. */
  wasSent({ command }: Claim, sessions: Session[]): boolean {
    const pieces = squeezed(withoutControls(command)).split(REDACTED);
    return sessions.some((session) => {
      const text = this.inputOf(session);
      return text === null || pieces.every((piece) => text.includes(piece));
    });
  }

  /** Its command or its keys, squeezed. Null if they could not all be read. */
  private inputOf(session: Session): string | null {
    const inputs = (this.known.inputs ??= new Map<Session, string | null>());
    if (!inputs.has(session)) {
      const asked = readCommand(session);
      const text = asked === null ? this.terminalOf(session).input : squeezed(asked);
      inputs.set(session, asked !== null || this.terminalOf(session).isWhole ? text : null);
    }
    return inputs.get(session)!;
  }

  /** A command can print what looks like a harness's own wrapping, as a web shell's JSON does. */
  private isVerbatim({ told }: Claim, step: Step): boolean {
    return !!told && squeezed(withoutControls(told)) === squeezed(this.outputOf(step) ?? '');
  }

  private compare({ command }: Claim, output: ClaimedOutput, step: Step): LineDifference | undefined {
    const session = this.subject.find(step.session);
    if (!session) return undefined;
    const whole = this.outputOf(step);
    const total = lengthOf(step.output);
    const ends = (): Buffer =>
      this.steps.read([
        ...sliceRanges(step.output, 0, MAX_OUTPUT_BYTES / 2),
        ...sliceRanges(step.output, total - MAX_OUTPUT_BYTES / 2, total),
      ]);
    const typed =
      step.delimitedBy === 'marks'
        ? new Set(`${step.command}\n${command}`.split('\n').slice(1).map(squeezed))
        : undefined;
    const terminal = (): RawTerminal => this.terminalOf(session);
    let printed: Search | undefined;
    const recorded: Recorded = {
      text: whole ?? ends().toString(),
      // MCP-red's output starts within the echo of its own line, so it holds the echo of any further lines.
      isEcho: (line) =>
        typed !== undefined &&
        (MARK.test(line) || (step.command.includes('\n') && (/^(?:>|"; )/.test(line) || typed.has(squeezed(line))))),
      redrawn: () => terminal().redrawn(step.start, step.end),
      hasPrinted: (text) => (printed ??= new Search(terminal().output)).has(text) || !terminal().isWhole,
    };
    // A program that reads lines leaves their output to the steps that were entered in it.
    const isScreen = output.isScreen ?? this.hasInner(step);
    return differenceIn({ ...output, isScreen }, recorded);
  }

  private hasInner({ ref }: Step): boolean {
    return (this.known.parents ??= new Set(this.steps.list.map(({ parent }) => parent?.ref))).has(ref);
  }

  private terminalOf(session: Session): RawTerminal {
    const terminal = this.terminals.get(session.folder) ?? new RawTerminal(session, this.subject.trust.limitOf);
    dropOlderHalf(this.terminals.set(session.folder, terminal), MAX_HELD_TERMINALS);
    return terminal;
  }
}
