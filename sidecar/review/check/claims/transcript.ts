// Reads an ATIF transcript, with those of its subagents and continuations, as claims.
import { readFileSync, statSync } from 'node:fs';
import { dirname, posix, resolve, sep } from 'node:path';
import { formatBytes } from '../../../base/amounts.js';
import { CaptureError, codeOf, UsageError } from '../../../base/errors.js';
import { quoteIfNeeded } from '../../../base/quote.js';
import { isFile } from '../../../evidence/files.js';
import { ATTEMPT_FOLDER, isId } from '../../../evidence/layout.js';
import { sha256 } from '../../../evidence/signature.js';
import { parseTrajectory, type AtifCall } from '../../../formats/atif.js';
import type { ToolCallEvent } from '../../kinds/tool-call/find.js';
import { UNTIED } from '../../model/event.js';
import { isShellName } from '../program-names.js';
import type { Claim } from './claim.js';
import { kaliToolOf, McpCalls } from './mcp-calls.js';
import { jsonText, readExported, readScreen, readShellResult, type Observation } from './observation.js';

/** For all of its files together. Each is parsed whole, and V8's strings end at 512 MiB. */
const MAX_BYTES = 400_000_000;
const MAX_DEPTH = 64;
const SHELL_TOOL =
  /(?:^|__|[.:/])(?:bash|sh|shell|terminal|local_shell|(?:bash|shell|exec|execute|run)_command|execute_bash|run_shell(?:_command)?|run_terminal_(?:cmd|command)|exec|write_stdin)$/i;
/** tmux's names, which Terminus sends as they are. */
const NAMED_KEY = /^(?:[CM]-\S|Escape|Tab|Up|Down|Left|Right|BSpace)$/;

export interface Transcript {
  claims: Claim[];
  /** It refers to a file that could not be read, which may hold more calls. */
  lacksFiles: boolean;
}

type Found = AtifCall & { file: string };

class Files {
  readonly calls: Found[] = [];
  lacksFiles = false;
  private readonly seen = new Set<string>();
  /** The file that first had each call. A subagent's file can repeat its parent's steps. */
  private readonly homes = new Map<string, string>();
  private bytes = 0;

  constructor(private readonly top: string) {
    this.read(top, 0);
  }

  private read(file: string, depth: number): void {
    this.seen.add(file);
    this.take(this.parse(file), file, file, depth);
  }

  private parse(file: string): unknown {
    try {
      if ((this.bytes += statSync(file).size) <= MAX_BYTES)
        return JSON.parse(new TextDecoder().decode(readFileSync(file)));
    } catch (error) {
      const code = codeOf(error);
      // JSON.parse's message quotes the text, which may hold secrets.
      if (code === undefined) throw notAtif(file, 'it is not one whole JSON document in UTF-8');
      const why = { ENOENT: 'does not exist', EISDIR: 'is a folder' }[code] ?? `cannot be read (${code})`;
      throw new UsageError(
        'NO_TRANSCRIPT',
        `${file} ${why}: give --transcript an ATIF file, such as Harbor's trajectory.json`,
      );
    }
    throw new UsageError(
      'TRANSCRIPT_TOO_LARGE',
      `${file} takes the transcript past ${formatBytes(MAX_BYTES)}: shorten its outputs`,
    );
  }

  private take(json: unknown, file: string, home: string, depth: number): void {
    if (depth > MAX_DEPTH) throw notAtif(file, `its subagents are more than ${MAX_DEPTH} deep`);
    const parsed = parseTrajectory(json);
    if ('why' in parsed) throw notAtif(file, parsed.why);
    parsed.entries.forEach((entry, index) => {
      if ('embedded' in entry) return this.take(entry.embedded, file, `${home} ${index}`, depth + 1);
      if ('path' in entry) return this.follow(resolve(dirname(file), entry.path), depth + 1);
      const key = sha256(
        JSON.stringify([entry.call.id, jsonText(entry.call.args), entry.call.observation?.slice(0, 1000)]),
      );
      if (!this.homes.has(key)) this.homes.set(key, home);
      if (this.homes.get(key) === home) this.calls.push({ ...entry.call, file });
    });
  }

  /** The transcript is not trusted to name files outside its own folder. */
  private follow(file: string, depth: number): void {
    if (!file.startsWith(dirname(this.top).replace(/[\\/]?$/, sep)) || !isFile(file)) this.lacksFiles = true;
    else if (!this.seen.has(file)) this.read(file, depth);
  }
}

const notAtif = (file: string, why: string): CaptureError =>
  new UsageError(
    'BAD_TRANSCRIPT',
    `${file} is not an ATIF 1.x trajectory (${why}): convert it, as Harbor does for its agents`,
  );

function commandOf({ command, cmd, keystrokes, chars }: AtifCall['args']): string | undefined {
  const given = command ?? cmd ?? keystrokes ?? chars;
  if (!Array.isArray(given)) return typeof given === 'string' ? given : undefined;
  if (given.some((word) => typeof word === 'object')) return undefined;
  const argv = given.map(String);
  const isScript = argv.length === 3 && isShellName(posix.basename(argv[0]!)) && /^-\w*c$/.test(argv[1]!);
  return isScript ? argv[2] : argv.map(quoteIfNeeded).join(' ');
}

function eventOf({ id, tool, args, time = 0, file }: Found, index: number): ToolCallEvent {
  return {
    ...{ kind: 'tool-call', source: 'mcp', inTranscript: true, at: { file, offset: 0 }, time, ...UNTIED, tool, args },
    ref: `call-${Math.round(time)}-${sha256(`${index} ${id}`).slice(0, 8)}`,
    command: commandOf(args),
    sessionId: typeof args.session_id === 'string' && kaliToolOf(tool) ? args.session_id : undefined,
  };
}

function claimOf(event: ToolCallEvent, { output, ...facts }: Observation, command = event.command): Claim | undefined {
  return command?.trim() ? { event, command, ...facts, outputs: () => (output ? [output] : []) } : undefined;
}

/** Our export names a session by its label, which may have been redacted. */
function idInLabel(label: unknown): string | undefined {
  const id = typeof label === 'string' ? label.split('/').at(-1)! : '';
  return isId(id) && !ATTEMPT_FOLDER.test(id) ? id : undefined;
}

class ClaimReader {
  private readonly mcp = new McpCalls();
  /** Keys that have been sent since the last Enter. */
  private pending = '';

  /** An agent that has MCP-red's tools runs its own shell somewhere else. */
  constructor(private readonly usesMcp: boolean) {}

  read(event: ToolCallEvent, { tool, args, observation }: AtifCall): Claim | undefined {
    const exported = observation === undefined ? undefined : readExported(observation);
    if (exported) return claimOf(event, { ...exported, sessionId: idInLabel(args.session) });
    if (kaliToolOf(tool)) return this.mcp.ofTranscript(event, observation);
    if (this.usesMcp || !SHELL_TOOL.test(tool) || event.command === undefined) return undefined;
    if ('keystrokes' in args || 'chars' in args) return this.ofKeys(event, event.command, observation);
    if (args.is_input === true || args.is_input === 'true') return this.ofKeys(event, `${event.command}\n`);
    return claimOf(event, observation === undefined ? { isUncertain: true } : readShellResult(observation));
  }

  private ofKeys(event: ToolCallEvent, keys: string, observation = ''): Claim | undefined {
    const isNamed = NAMED_KEY.test(keys.trim());
    const typed = isNamed ? '' : this.pending + (keys === 'Enter' ? '\n' : keys.replaceAll('\r', '\n'));
    const end = typed.lastIndexOf('\n');
    this.pending = typed.slice(end + 1);
    return claimOf(event, { isTyped: true, output: readScreen(observation) }, typed.slice(0, Math.max(0, end)));
  }
}

export function readTranscript(path: string): Transcript {
  const { calls, lacksFiles } = new Files(resolve(path));
  const reader = new ClaimReader(
    calls.some(({ tool, observation = '' }) => kaliToolOf(tool) && !readExported(observation)),
  );
  const claims = calls.flatMap((call, index) => {
    const claim = reader.read(eventOf(call, index), call);
    if (!claim) return [];
    claim.event.exit = claim.exit;
    return { ...claim, time: call.time, hasZone: call.hasZone };
  });
  return { claims, lacksFiles };
}
