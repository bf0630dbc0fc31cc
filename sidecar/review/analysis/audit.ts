import { join } from 'node:path';
import { isFile } from '../../evidence/files.js';
import { FILES, FORMAT_VERSION } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import type { DecodedEvent } from '../../formats/audit/decode.js';
import { startOf } from '../../evidence/session.js';
import { readAuditLog } from '../../evidence/readers/audit.js';
import type { Redactor } from '../redact/redactor.js';
import { rowOf, type Call } from './call.js';
import { Exits } from './exits.js';
import { Files } from './files.js';
import { format1FileRow } from './format1-files.js';
import type { Problems } from './gaps.js';
import { Processes } from './processes.js';
import { identified, UNTIED, type Emit } from './row.js';
import type { Scope } from './scope.js';
import { SOCKET_CALLS, Sockets, type SocketUse } from './sockets.js';

const BASIS = 'audit-session';

/** `sudo` logs the command that it was given in hex, where no pattern would find a secret. */
const revealHex = (claim: string): string =>
  claim.replace(
    /\b(cmd|cwd|acct|exe|comm|data)=((?:[0-9A-F]{2})+)\b/g,
    (_field, name: string, hex: string) => `${name}="${Buffer.from(hex, 'hex').toString()}"`,
  );

/** A record outside any session's folder was stored in the format of the last session that had opened. */
function formatsOf({ sessions }: Scope): (time: number) => number {
  const opened = sessions.filter(({ opening }) => opening).sort((a, b) => startOf(a) - startOf(b));
  const changes = opened.filter(({ opening }, index) => opening!.format !== opened[index - 1]?.opening!.format);
  return (time) =>
    (changes.findLast((first) => startOf(first) <= time) ?? changes[0])?.opening!.format ?? FORMAT_VERSION;
}

/** Reads each session's audit log and accounting file, and then those that no open session owned. */
export function readAudit(
  scope: Scope,
  redactor: Redactor,
  problems: Problems,
  emit: Emit,
  onUse: (use: SocketUse) => void,
): void {
  const processes = new Processes(redactor, emit);
  const sockets = new Sockets(processes, redactor, emit, onUse);
  const lateExits = new Exits(scope.unowned.pacct, problems.of('pacct'));

  const files = new Files(redactor);
  const formatAt = formatsOf(scope);

  function take(event: DecodedEvent, session: Session | undefined, exits?: Exits): void {
    const { syscall = '', pid = 0, time } = event;
    const owner = session ? identified(session.label, BASIS) : UNTIED;
    const call: Call = Object.assign(event, { owner, format: (exits && session?.opening?.format) ?? formatAt(time) });
    processes.see(call);
    files.see(call);
    if (call.claim !== undefined) emit(rowOf(call, 'claim', `${call.type} ${redactor.text(revealHex(call.claim))}`));
    else if (syscall.startsWith('execve') || call.argv) {
      processes.exec(call, exits?.find(pid, time) ?? lateExits.find(pid, time));
    } else if (SOCKET_CALLS.has(syscall)) sockets.add(call);
    else if (call.type === 'SYSCALL' && (call.paths.length > 0 || (call.file && call.format > 1))) {
      const actor = processes.actorOf(call);
      const row =
        call.file && call.format > 1 ? files.rowOf(call, call.file, actor) : format1FileRow(call, actor, redactor);
      if (row) emit(row);
    }
  }

  for (const session of [...scope.sessions, ...scope.neighbours]) {
    const present = (file: string): string[] => [join(session.folder, file)].filter(isFile);
    const exits = new Exits(present(FILES.pacct), problems.of('pacct', session));
    const events = readAuditLog(present(FILES.audit), problems.of('audit', session));
    for (const event of events) take(event, session, exits);
    processes.retire(exits);
  }
  for (const event of readAuditLog(scope.unowned.audit, problems.of('audit'))) {
    take(event, scope.ownerOf(event.ses, event.time));
  }
  processes.flush();
  sockets.flush();
}
