import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import { sessionsAround, unownedFiles, type Evidence, type Session } from '../../evidence/locate.js';
import { CommandReader } from '../../evidence/readers/commands.js';
import { ToolCallReader, type ToolCall } from '../../evidence/readers/mcp.js';
import { readCommand } from '../../evidence/session.js';
import { learnCommands } from './audited.js';
import { Knowledge, Learner } from './knowledge.js';
import type { TextRange } from './ranges.js';
import type { Redacted } from './redacted.js';
import { isRedactionOff, Redactor } from './redactor.js';
import { TerminalSecrets } from './typed.js';
import { words } from './words.js';

/** Learns from what one place has gained since the last call. Unless it is `live`, nothing more will be written. */
type Reader = (live: boolean) => void;

type Warn = (message: Redacted) => void;

const MAX_JSON_DEPTH = 16;

function auditReader(files: () => string[], learner: Learner): Reader {
  const reader = new CommandReader();
  return (live) => learnCommands(live ? reader.read(files()) : reader.readAll(files()), learner);
}

function sessionReader(session: Session, knowledge: Knowledge): Reader {
  const learner = new Learner(knowledge, session.label);
  learner.script(readCommand(session) ?? '');
  const audit = auditReader(() => [join(session.folder, FILES.audit)], new Learner(knowledge, session.label));
  const terminal = new TerminalSecrets(session, knowledge);
  return (live) => {
    audit(live);
    terminal.update(live);
  };
}

/** Each string is read as it was before JSON escaped it, and with its field's name. */
function learnJson(value: unknown, learner: Learner, name = '', depth = 0): void {
  if (typeof value === 'string') {
    if (name === 'command') return learner.script(value);
    learner.text(value);
    if (!value.includes('\n')) learner.text(JSON.stringify({ [name]: value }));
  } else if (typeof value === 'object' && value !== null && depth < MAX_JSON_DEPTH) {
    for (const [field, inner] of Object.entries(value)) learnJson(inner, learner, field, depth + 1);
  }
}

function toolCallReader(mcpSide: string, learner: Learner): Reader {
  // Whatever shows the calls reports a bad line.
  const reader = new ToolCallReader(mcpSide, () => {});
  const learn = ({ tool_name, args, result, error }: ToolCall): void => {
    learner.name(tool_name);
    if (typeof args?.command !== 'string') learner.text(JSON.stringify(args ?? {}));
    learnJson({ args, result, error }, learner);
  };
  return (live) => {
    for (const call of live ? reader.read() : reader.finish()) learn(call);
  };
}

/** A redactor that knows the secrets of some evidence, wherever they appear again. */
export class EvidenceRedactor extends Redactor {
  /** The places that may still grow, each with how far it has been read. */
  readonly #growing = new Map<string, Reader>();
  readonly #finished = new Set<string>();
  readonly #warned = new Set<string>();
  #unowned: string[] = [];

  /** `live` is still being recorded, and is caught up with before any of its output is judged. */
  constructor(
    evidence: Evidence,
    private readonly live?: Session,
    private readonly warn: Warn = (message) => process.emitWarning(message),
    knowledge?: Knowledge,
    following = false,
  ) {
    super(knowledge);
    this.#learn(evidence, following);
  }

  /** Learns from what has been written since, also in sessions that are new. */
  update(evidence: Evidence): void {
    this.#learn(evidence, true);
  }

  override ranges(text: string): TextRange[] {
    this.#catchUp();
    return super.ranges(text);
  }

  override settledLength(line: string): number {
    this.#catchUp();
    return super.settledLength(line);
  }

  #catchUp(): void {
    if (this.live) this.#growing.get(this.live.folder)?.(true);
  }

  #learn(evidence: Evidence, following: boolean): void {
    if (isRedactionOff()) return;
    const { knowledge } = this;
    const sessions = sessionsAround(evidence);
    for (const session of sessions) knowledge.names.addSession(session);
    for (const session of sessions) {
      if (this.#finished.has(session.folder)) continue;
      const live = !session.seal && (following || session.folder === this.live?.folder);
      this.#read(session.folder, live, () => sessionReader(session, knowledge));
      if (session.seal) this.#finished.add(session.folder);
    }
    this.#unowned = unownedFiles({ ...evidence, sessions }).audit;
    this.#read('', following, () => auditReader(() => this.#unowned, new Learner(knowledge, 'the audit log')));
    for (const { mcpSide } of evidence.runs) {
      if (mcpSide)
        this.#read(mcpSide, following, () => toolCallReader(mcpSide, new Learner(knowledge, 'the tool calls')));
    }
    this.#warnOfLimits();
  }

  /** A place that was read to its end, and then grows after all, is read again from its start. */
  #read(place: string, live: boolean, open: () => Reader): void {
    const reader = this.#growing.get(place) ?? open();
    if (live) this.#growing.set(place, reader);
    else this.#growing.delete(place);
    reader(live);
  }

  #warnOfLimits(): void {
    for (const place of this.knowledge.overflowed) {
      if (this.#warned.has(place)) continue;
      this.#warned.add(place);
      const cause = words`${this.ownText(place)} shows more secrets or names than redaction can hold`;
      this.warn(
        words`${cause}, so some of its secrets are hidden only where their form shows them: read before you share`,
      );
    }
  }
}

/** With `following`, any of the evidence may still grow. */
export const redactorFor = (evidence: Evidence, live?: Session, warn?: Warn, following?: boolean): EvidenceRedactor =>
  new EvidenceRedactor(evidence, live, warn, undefined, following);
