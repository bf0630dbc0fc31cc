import { join } from 'node:path';
import { isFile } from '../../evidence/files.js';
import { FILES } from '../../evidence/layout.js';
import type { DecodedEvent } from '../../sources/audit/decode.js';
import { readAuditLog } from '../../sources/audit/read.js';
import type { Redactor } from '../redact/redact.js';
import { rowOf, type Call } from './call.js';
import { Exits } from './exits.js';
import { fileRow } from './files.js';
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

  function take(event: DecodedEvent, session: string | undefined, exits?: Exits): void {
    const call: Call = Object.assign(event, { owner: session ? identified(session, BASIS) : UNTIED });
    const { syscall = '', pid = 0, time } = call;
    if (call.claim !== undefined) emit(rowOf(call, 'claim', `${call.type} ${redactor.text(revealHex(call.claim))}`));
    else if (syscall.startsWith('execve') || call.argv) {
      processes.exec(call, exits?.find(pid, time) ?? lateExits.find(pid, time));
    } else if (SOCKET_CALLS.has(syscall)) sockets.add(call);
    else if (call.type === 'SYSCALL' && call.paths.length > 0) {
      const row = fileRow(call, processes.actorOf(call), redactor);
      if (row) emit(row);
    }
  }

  for (const session of [...scope.sessions, ...scope.neighbours]) {
    const present = (file: string): string[] => [join(session.folder, file)].filter(isFile);
    const exits = new Exits(present(FILES.pacct), problems.of('pacct', session));
    const events = readAuditLog(present(FILES.audit), problems.of('audit', session));
    for (const event of events) take(event, session.label, exits);
    processes.retire(exits);
  }
  for (const event of readAuditLog(scope.unowned.audit, problems.of('audit'))) {
    take(event, scope.ownerOf(event.ses, event.time)?.label);
  }
  processes.flush();
  sockets.flush();
}
