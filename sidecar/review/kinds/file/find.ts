import { FILE_TYPE, isOfType, type FileCall } from '../../../formats/audit/file-call.js';
import { OPEN } from '../../../formats/audit/open-flags.js';
import { RecentMap } from '../../analysis/bounded.js';
import type { FindableKind } from '../../analysis/finder.js';
import { SOCKET_CALLS } from '../../analysis/socket-calls.js';
import { callEvent, isExec, type Call } from '../../model/call.js';
import { changedNothing, type ChangedFile, type FileEvent } from './event.js';
import { format1Change } from './format1.js';
import { Places, type Place } from './places.js';

/** Past this many audit sessions, what is known of the oldest is forgotten. A live run's calls interleave. */
const MAX_SESSIONS = { finished: 8, live: 512 };
const SET_ID = 0o6000;

function filesOf({ descriptor }: FileCall, places: Place[]): ChangedFile[] {
  const unnamed = places[0]?.memory ? 'in-memory' : descriptor ? 'open-already' : 'unknown';
  return places.length === 0 ? [{ unnamed }] : places.map(({ path }) => (path ? { path } : { unnamed }));
}

function aliasesOf(places: Place[]): string[] | undefined {
  let others: Set<string> | undefined;
  for (const { aliases = [] } of places)
    for (const alias of aliases) if (!places.some(({ path }) => path === alias)) (others ??= new Set()).add(alias);
  return others && [...others];
}

function changeOf(call: Call, file: FileCall, places: Place[]): FileEvent {
  const { action, target, value, flags = 0, folders } = file;
  const operand = file.operands[0];
  const place = places[0];
  const aliases = aliasesOf(places);
  const canHaveLinks = !operand || isOfType(operand, FILE_TYPE.regular) || isOfType(operand, FILE_TYPE.folder);
  const event = callEvent(call, 'file') as FileEvent;
  event.action = action;
  event.files = filesOf(file, places);
  event.inferred = places.some(({ inferred, path, memory }) => inferred && (path ?? memory)) || undefined;
  event.value = value;
  event.olderId = place?.older && canHaveLinks ? place.id : undefined;
  event.folderId = folders.length === 1 ? folders[0] : undefined;
  if (aliases) event.aliases = aliases;
  if (target !== undefined) event.target = target;
  if (action === 'io_uring') event.entries = call.args?.[0];
  if (flags & OPEN.unnamed) event.hasNoNameYet = true;
  if (action === 'create' && operand && operand.mode & SET_ID) event.setIdMode = operand.mode & 0o7777;
  return event;
}

/** Tells what each call did to the file system. Each must be given once, in order. */
export class FileChanges {
  private readonly sessions: RecentMap<string, Places>;
  /** Of the latest call. */
  private latest: { ses?: number; session: string | null; key: string } | undefined;

  constructor(maxSessions = MAX_SESSIONS.finished) {
    this.sessions = new RecentMap(maxSessions);
  }

  /** A call that changed nothing gives none. */
  of(call: Call): FileEvent | undefined {
    const { file, type, syscall = '' } = call;
    const key = this.sessionKey(call);
    const known = this.sessions.get(key);
    known?.see(call);
    if ((!file && call.paths.length === 0) || type !== 'SYSCALL' || isExec(call) || SOCKET_CALLS.has(syscall))
      return undefined;
    if (!file || call.format === 1) return call.paths.length > 0 ? format1Change(call) : undefined;
    const places = this.sessions.use(key, known ?? new Places()).of(call, file);
    if (changedNothing(call) || file.action === 'read' || file.action === 'memfd') return undefined;
    return changeOf(call, file, places);
  }

  private sessionKey({ ses, owner: { session } }: Call): string {
    if (!this.latest || this.latest.session !== session || this.latest.ses !== ses)
      this.latest = { ses, session, key: `${ses} ${session}` };
    return this.latest.key;
  }
}

export const files: FindableKind<FileEvent> = {
  find({ processes, subject }, emit) {
    const changes = new FileChanges(subject.isFollowed ? MAX_SESSIONS.live : undefined);
    return {
      call(call) {
        const change = changes.of(call);
        if (!change) return;
        change.actor = processes.actorOf(call);
        emit(change);
      },
    };
  },
};
