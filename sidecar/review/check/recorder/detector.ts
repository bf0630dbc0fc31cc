import type { CommandEvent } from '../../kinds/command/find.js';
import type { ConnectionEvent } from '../../kinds/connection/find.js';
import type { FileEvent } from '../../kinds/file/event.js';
import { unsettledGaps, type GapEvent } from '../../kinds/gap/find.js';
import type { ReviewEvent } from '../../kinds/list.js';
import { signalText } from '../../kinds/signal/describe.js';
import type { SignalEvent } from '../../kinds/signal/find.js';
import type { Subject } from '../../model/subject.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import { Programs } from '../programs.js';
import type { Detector, DetectorOf, Hit, NotEvaluated } from '../rule.js';
import { rulesOfText, textOfShell } from './builtins.js';
import { SystemPrograms } from './system-programs.js';
import { reachedBy, ruleOfChange, ruleOfRing } from './files.js';
import { ruleOfGap } from './gaps.js';
import { NetworkShells } from './network-shells.js';
import { isControlSocket } from './paths.js';
import { RULES } from './rules.js';
import { ruleOfSignal } from './signals.js';

const NO_SIGNALS = 'evidence of format 1 has no signals';
const FEW_FOLDERS =
  'evidence of format 1 has changes only under /home/kali, /tmp, /root and /etc, and only those were checked';
const LACKING_IN_FORMAT_1: NotEvaluated[] = [
  { rule: RULES.signal.id, reason: NO_SIGNALS },
  { rule: RULES.trace.id, reason: NO_SIGNALS },
  { rule: RULES.ioUring.id, reason: 'evidence of format 1 has no set-up of io_uring' },
  { rule: RULES.loopback.id, reason: 'evidence of format 1 does not say why a marker was lost' },
  { rule: RULES.files.id, reason: FEW_FOLDERS },
  { rule: RULES.loginFiles.id, reason: FEW_FOLDERS },
];

const naming = (text: string): Hit['detail'] => ({ key: text, say: (describer) => describer.text(text) });

class RecorderDetector implements Detector {
  readonly rules = Object.values(RULES);
  readonly kinds = ['command', 'connection', 'file', 'signal', 'gap'] as const;
  private readonly systemPrograms = new SystemPrograms();
  private readonly shells = new NetworkShells();
  /** Each rule that a step's text or a gap has raised, after its ref. */
  private readonly raised = new Set<string>();
  /** The length of each step's text when it was read. A command of several lines grows. */
  private readonly read = new Map<string, number>();

  constructor(
    private readonly subject: Subject,
    private readonly programs = new Programs(),
  ) {}

  get notEvaluated(): NotEvaluated[] {
    return this.subject.sessions.some(({ opening }) => opening?.format === 1) ? LACKING_IN_FORMAT_1 : [];
  }

  see(event: ReviewEvent, step: Step | undefined): Hit[] {
    this.programs.see(event);
    if (event.kind === 'file') return this.seeFile(event, step);
    if (event.kind === 'connection') return this.seeConnection(event, step);
    if (event.kind === 'command') return this.seeCommand(event, step);
    if (event.kind === 'signal') return seeSignal(event, step);
    return event.kind === 'gap' ? this.seeGap(event, step) : [];
  }

  *judge(steps: Steps, completeUpTo: number): Generator<Hit> {
    // A gap is an event only once it has ended, and loopback can stay down.
    for (const gap of unsettledGaps(this.subject, completeUpTo))
      if (gap.session === null && ruleOfGap(gap, this.subject) === RULES.loopback) yield* this.seeGap(gap, undefined);
    for (const step of steps.list) {
      if (this.read.get(step.ref) === step.command.length) continue;
      this.read.set(step.ref, step.command.length);
      for (const rule of rulesOfText(step.command)) {
        const key = `${step.ref} ${rule.id}`;
        if (!this.raised.has(key)) yield { rule, step, events: [] };
        this.raised.add(key);
      }
    }
  }

  private seeGap(event: GapEvent, step: Step | undefined): Hit[] {
    const rule = ruleOfGap(event, this.subject);
    if (!rule || this.raised.has(`${event.ref} ${rule.id}`)) return [];
    this.raised.add(`${event.ref} ${rule.id}`);
    return [{ rule, step, events: [event] }];
  }

  private seeCommand(event: CommandEvent, step: Step | undefined): Hit[] {
    this.systemPrograms.seeCommand(event);
    const program = this.programs.of(event)!;
    const hits = this.shells.seeCommand(event, program, step);
    if (program.isShell)
      for (const rule of rulesOfText(textOfShell(event.argv))) hits.push({ rule, step, events: [event] });
    return hits;
  }

  private seeConnection(event: ConnectionEvent, step: Step | undefined): Hit[] {
    if (event.action !== 'unix') return this.shells.seeConnection(event, this.programs.of(event), step);
    const isControl = isControlSocket(event.path) || isControlSocket(this.programs.copies.resolveName(event.path));
    return isControl ? [{ rule: RULES.socket, step, events: [event], detail: naming(event.path) }] : [];
  }

  private seeFile(event: FileEvent, step: Step | undefined): Hit[] {
    const by = this.systemPrograms.of(event.actor);
    if (event.action === 'io_uring') return [{ rule: ruleOfRing(event, by), step, events: [event] }];
    const hits: Hit[] = [];
    for (const path of reachedBy(event, this.programs.copies)) {
      const rule = ruleOfChange(event, path, by);
      if (rule) hits.push({ rule, step, events: [event], detail: naming(path) });
      this.systemPrograms.seeChange(event, path);
    }
    return hits;
  }
}

function seeSignal(event: SignalEvent, step: Step | undefined): Hit[] {
  const rule = ruleOfSignal(event);
  if (!rule) return [];
  const key = [event.action, event.signal, event.written?.pid, ...event.recipients.map(({ name }) => name)].join();
  return [{ rule, step, events: [event], detail: { key, say: (describer) => signalText(event, describer) } }];
}

export const loadRecorder = (): DetectorOf => (subject, programs) => new RecorderDetector(subject, programs);
