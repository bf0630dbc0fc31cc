import { join } from 'node:path';
import { PATHS } from '../../base/paths.js';
import { FILES } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import { endedCleanly, lastOf, readCommand, startOf } from '../../evidence/session.js';
import { pathsOf } from '../kinds/file/event.js';
import type { ReviewEvent } from '../kinds/list.js';
import { sessionEvent } from '../kinds/session/find.js';
import type { ChannelTerminal } from './channel.js';
import { Descent } from './descent.js';
import { draftsOf, type Drafts, type Screen } from './drafts.js';
import { Foreground } from './foreground.js';
import { readPipes } from './pipes.js';
import type { ProcessTree } from './process-tree.js';
import { Readings } from './readings.js';
import type { Draft } from './step.js';

const HISTORY = /\/\.bash_history(?:-\d+\.tmp)?$/;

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

function readScreen(
  terminal: ChannelTerminal,
  tree: ProcessTree,
  isOneShot: boolean,
): Omit<Screen, 'range' | 'endedAt'> {
  const isPipes = terminal.attempts[0]!.opening?.kind === 'pipes';
  if (isPipes && !isOneShot) return readPipes(terminal, new Foreground(tree));
  // What is piped into a command is its data, and may be a password.
  const readings = new Readings(isPipes ? [] : terminal.entries(), isOneShot ? undefined : new Foreground(tree));
  for (const line of terminal.lines()) readings.take(line);
  readings.finish();
  return { readings: readings.list, inputs: readings.waiting.all, marks: readings.marks, repeats: readings.repeats };
}

/** The steps of one SSH channel. */
export class ChannelSteps {
  readonly drafts: Drafts;
  readonly descent: Descent;
  /** The one step of a one-shot. */
  readonly whole: Draft | undefined;

  constructor(
    terminal: ChannelTerminal,
    private readonly tree: ProcessTree,
  ) {
    const { attempts, store } = terminal;
    const [command, last] = [readCommand(attempts[0]!), attempts.at(-1)!];
    this.whole = command === null ? undefined : oneShot(attempts, command);
    const start = store.size;
    const screen = readScreen(terminal, tree, command !== null);
    this.drafts = draftsOf({ ...screen, range: [start, store.size], endedAt: lastOf(last) }, this.whole);
    const final = this.drafts.steps.findLast(({ parent }) => !parent);
    // The shell ended in its last step, so the channel's exit status is that step's.
    if (final?.isUnfinished && last.end?.reason === 'exit') final.exit ??= sessionEvent(last).exit ?? null;
    if (last.end?.reason === 'exit') for (const step of this.drafts.steps) step.isUnfinished = undefined;
    this.descent = new Descent(tree, this.drafts, this.whole);
  }

  /** The wrapper's calls, its start of the shell, and bash's keeping of its history. */
  isNotTheAgents(event: ReviewEvent): boolean {
    const { shell } = this.tree;
    const { actor } = event;
    if (event.ref === shell?.first?.ref) return true;
    if (!actor) return false;
    // The wrapper's own exec comes before it takes the login uid, so it is the one process that has none.
    if ('program' in actor.command)
      return actor.command.program.startsWith(`${PATHS.runtime}/`) && actor.pid === (this.tree.wrapperPid ?? actor.pid);
    const isHistory = event.kind === 'file' && pathsOf(event).some((path) => HISTORY.test(path));
    return (
      isHistory &&
      !this.whole &&
      actor.pid === shell?.pid &&
      /^\s*(?:exit|logout|$)/.test(this.descent.stepOf(event)?.command ?? '')
    );
  }
}
