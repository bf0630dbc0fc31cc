import type { Run, Session } from '../../evidence/locate.js';
import { readToolCalls, type ToolCall } from '../../evidence/readers/mcp.js';
import { endOf, readCommand, startOf } from '../../evidence/session.js';
import { sha256 } from '../../evidence/signature.js';
import type { Redactor } from '../redact/redactor.js';
import type { Problems } from './gaps.js';
import { byRule, identified, oneOf, type Attribution, type Emit } from './row.js';
import type { Scope } from './scope.js';

/** MCP-red keeps time by the host's clock. The wider allowance is tried only if the narrower finds nothing. */
const CLOCK_ALLOWANCES_MS = [0, 5000];

/** Whether a command could have given this text, in which MCP-red has replaced secrets. */
function matchesRedacted(command: string | null, redacted: string): boolean {
  if (!command) return false;
  const [head = '', ...pieces] = redacted.split('[REDACTED]');
  const tail = pieces.pop();
  if (tail === undefined) return command === head;
  let at = command.startsWith(head) ? head.length : Infinity;
  for (const piece of pieces) at = command.includes(piece, at) ? command.indexOf(piece, at) + piece.length : Infinity;
  return command.endsWith(tail) && at <= command.length - tail.length;
}

/** A run's sessions, found by id or by the time at which they opened. */
class SessionIndex {
  private readonly byId = new Map<string, Session[]>();
  private readonly starts: number[];

  constructor(private readonly sessions: Session[]) {
    sessions.sort((a, b) => startOf(a) - startOf(b));
    this.starts = sessions.map(startOf);
    for (const session of sessions) this.byId.set(session.session, [...this.named(session.session), session]);
  }

  named(id: string): Session[] {
    return this.byId.get(id) ?? [];
  }

  openedBetween(from: number, to: number): Session[] {
    return this.sessions.slice(this.firstFrom(from), this.firstFrom(to + 1));
  }

  private firstFrom(time: number): number {
    let [low, high] = [0, this.starts.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.starts[middle]! < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

const labelsOf = (sessions: Session[]): string[] => sessions.map(({ label }) => label);

function attribute(call: ToolCall, command: string | undefined, index: SessionIndex): Attribution {
  const [from, to] = [call.time - call.duration_ms, call.time];
  const named = index.named(call.session_id ?? '');
  if (named.length === 1) return identified(named[0]!.label, 'session-id');
  if (named.length > 1) {
    // Only time tells apart the uses of one id.
    const open = named.filter((session) => startOf(session) <= to && endOf(session) >= from);
    return oneOf(labelsOf(open.length > 0 ? open : named), 'reused-session-id');
  }
  for (const allowance of command === undefined || call.session_id ? [] : CLOCK_ALLOWANCES_MS) {
    const matching = index
      .openedBetween(from - allowance, to + allowance)
      .filter((session) => matchesRedacted(readCommand(session), command!));
    if (matching.length === 1) return byRule(matching[0]!.label, 'tool-call-matches-command');
    if (matching.length > 1) return oneOf(labelsOf(matching), 'repeated-command');
  }
  return oneOf([], '');
}

/** MCP-red's own account of what the agent asked for. */
export function readCalls(scope: Scope, run: Run, redactor: Redactor, problems: Problems, emit: Emit): void {
  if (!run.mcpSide) return;
  const index = new SessionIndex(
    [...scope.sessions, ...scope.neighbours].filter(({ mcpSide }) => mcpSide === run.mcpSide),
  );
  const onBadLine = (file: string, line: number, why: string): void => problems.of('mcp')(file, `line ${line}: ${why}`);
  for (const call of readToolCalls(run.mcpSide, onBadLine)) {
    const command = typeof call.args?.command === 'string' ? call.args.command : undefined;
    const text = redactor.text(`${call.tool_name}: ${command ?? JSON.stringify(call.args ?? {})}`);
    const time = Math.max(0, call.time - Math.max(0, call.duration_ms));
    const ended = call.exit_code !== undefined || call.signal !== undefined;
    emit({
      ref: `call-${Math.round(time)}-${sha256([call.time, call.tool_name, call.session_id].join()).slice(0, 8)}`,
      time,
      until: call.time,
      kind: 'tool-call',
      source: 'mcp',
      ...attribute(call, command, index),
      text,
      exit: ended
        ? { code: call.exit_code ?? null, signal: call.signal ? redactor.text(call.signal) : null }
        : undefined,
      error: call.success === false ? 'failed' : undefined,
    });
  }
}
