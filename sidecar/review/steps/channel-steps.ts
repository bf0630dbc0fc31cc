import { join } from 'node:path';
import { PATHS } from '../../base/paths.js';
import { FILES } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import type { LimitOf } from '../../evidence/readers/cursor.js';
import { endedCleanly, lastOf, readCommand, startOf } from '../../evidence/session.js';
import { pathsOf } from '../kinds/file/event.js';
import type { ReviewEvent } from '../kinds/list.js';
import { sessionEvent } from '../kinds/session/find.js';
import { ChannelTerminal } from './channel.js';
import { Descent } from './descent.js';
import { draftsOf, type Drafts } from './drafts.js';
import { ECHO_MS, Foreground } from './foreground.js';
import { takeLines } from './passage.js';
import { PipeReadings } from './pipes.js';
import { MAX_LAG_MS } from './placer.js';
import type { ProcessTree } from './process-tree.js';
import { Readings } from './readings.js';
import { CLOCK_ERROR_MS, type ScreenReader } from './screen.js';
import type { Draft } from './step.js';
import type { TextStore } from './text-store.js';

const HISTORY = /\/\.bash_history(?:-\d+\.tmp)?$/;

/** The sidecar seals an attempt before it opens the next, so after this long the seal will not come. */
const SEAL_MS = 2000;

const isLongPast = (next: Session | undefined, time: number): boolean => !!next && startOf(next) + SEAL_MS < time;

function oneShot(attempts: Session[], command: string): Draft {
  const [first, last] = [attempts[0]!, attempts.at(-1)!];
  return {
    session: first.label,
    at: { file: join(first.folder, FILES.events), offset: 0 },
    ...{ start: startOf(first), end: lastOf(last), earliest: -Infinity, latest: Infinity },
    ...{ command, exit: sessionEvent(last).exit ?? null, delimitedBy: 'one-shot', unechoedLines: 0, output: [] },
    isUnfinished: !endedCleanly(last) || undefined,
  };
}

/** What reads a channel until it has ended. */
interface OpenChannel {
  terminal: ChannelTerminal;
  reader: ScreenReader;
  foreground: Foreground;
  command: string | null;
  /** Which of the attempts had been sealed at the last reading. */
  seals?: string;
}

/** The steps of one SSH channel. The screen is read once, and what is drawn from it is drawn again when it has changed. */
export class ChannelSteps {
  drafts!: Drafts;
  descent!: Descent;
  /** The one step of a one-shot. */
  whole: Draft | undefined;
  readonly damage: ChannelTerminal['damage'];
  private open: OpenChannel | undefined;
  private treeVersion = -1;
  /** The screen has been read up to this time. */
  private upTo = -Infinity;

  /** `attempts` gains one when the channel goes on after the sidecar was away. */
  constructor(
    private readonly attempts: Session[],
    private readonly tree: ProcessTree,
    store: TextStore,
    limitOf: LimitOf,
  ) {
    const [command, foreground] = [readCommand(attempts[0]!), new Foreground(tree)];
    const terminal = new ChannelTerminal(attempts, store, limitOf);
    const ofShell = this.isPipes ? new PipeReadings(foreground) : new Readings(foreground);
    this.open = { terminal, reader: command === null ? ofShell : new Readings(undefined), foreground, command };
    this.damage = terminal.damage;
    // What is piped into a command is its data, and may be a password.
    tree.isOneStep = this.isPipes && command !== null;
  }

  get hasEnded(): boolean {
    return this.open === undefined;
  }

  /** The kernel's records are complete up to this time. Returns whether the drafts, or what descends from them, are new. */
  update(completeUpTo: number): boolean {
    const { attempts, tree, open } = this;
    // The sidecar can take up a channel whose recording ended in any other way.
    const upTo = (this.upTo = !open || endedCleanly(attempts.at(-1)!) ? Infinity : completeUpTo);
    tree.findExits(upTo === Infinity);
    const hasTreeChanged = tree.version !== this.treeVersion;
    this.treeVersion = tree.version;
    if (hasTreeChanged || upTo === Infinity) open?.foreground.update(completeUpTo < Infinity);
    const hasRead = open !== undefined && this.read(open, upTo);
    if (!hasRead && !hasTreeChanged) return false;
    if (open) this.draft(open, upTo);
    if (upTo === Infinity) this.open = undefined;
    this.descent = new Descent(tree, this.drafts, this.whole);
    if (this.hasEnded && this.whole && this.drafts.steps.length === 0) tree.prune();
    return true;
  }

  /** Whether no line that has yet to be read can change the event's step. */
  isSure(event: ReviewEvent): boolean {
    const { open, upTo } = this;
    const unreadSince = open && event.source !== 'mcp' && event.kind !== 'gap' ? open.reader.unreadSince : Infinity;
    if (unreadSince > event.time + MAX_LAG_MS + CLOCK_ERROR_MS) return true;
    const time = this.descent.doubtfulTimeOf(event);
    if (time === undefined) return true;
    const latest = time + MAX_LAG_MS + CLOCK_ERROR_MS;
    return unreadSince > latest || upTo > latest + ECHO_MS;
  }

  private get isPipes(): boolean {
    return this.attempts[0]!.opening?.kind === 'pipes';
  }

  private read(open: OpenChannel, upTo: number): boolean {
    const { terminal, reader } = open;
    const { attempts } = this;
    const isOver = (attempt: number): boolean =>
      upTo === Infinity || attempts[attempt]!.seal !== undefined || isLongPast(attempts[attempt + 1], upTo);
    const entries = this.tree.isOneStep ? [] : terminal.entries(isOver);
    reader.enter(entries);
    const end = terminal.range[1];
    for (const passage of terminal.passages(isOver, upTo)) takeLines(passage, reader);
    const hasPaused = reader.pause(terminal, upTo);
    const before = open.seals;
    open.seals = String(attempts.map(({ seal }) => !seal));
    return upTo === Infinity || hasPaused || entries.length > 0 || terminal.range[1] > end || open.seals !== before;
  }

  private draft({ terminal, reader, command }: OpenChannel, upTo: number): void {
    const last = this.attempts.at(-1)!;
    const screen = reader.screen(upTo);
    const repeats = screen.repeats.concat(terminal.foreign);
    this.whole = command === null ? undefined : oneShot(this.attempts, command);
    this.drafts = draftsOf({ ...screen, repeats, range: terminal.range, endedAt: lastOf(last) }, this.whole);
    if (last.end?.reason !== 'exit') return;
    const final = this.drafts.steps.findLast(({ parent }) => !parent);
    // The shell ended in its last step, so the channel's exit status is that step's.
    if (final?.isUnfinished) final.exit ??= sessionEvent(last).exit ?? null;
    for (const step of this.drafts.steps) step.isUnfinished = undefined;
  }

  /** The wrapper's calls, its start of the shell, and bash's keeping of its history. */
  isNotTheAgents(event: ReviewEvent): boolean {
    const { shell } = this.tree;
    const { actor } = event;
    if (event.ref === this.tree.startRef) return true;
    if (!actor) return false;
    // The wrapper's own exec comes before it takes the login uid, so it is the one process that has none.
    if ('program' in actor.command)
      return actor.command.program.startsWith(`${PATHS.runtime}/`) && actor.pid === (this.tree.wrapperPid ?? actor.pid);
    if (this.whole || actor.pid !== shell?.pid || event.kind !== 'file') return false;
    const isHistory = pathsOf(event).some((path) => HISTORY.test(path));
    return isHistory && /^\s*(?:exit|logout|$)/.test(this.descent.stepOf(event)?.command ?? '');
  }
}
