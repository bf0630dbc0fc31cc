import {
  exitLike,
  exitNow,
  ignoreSignal,
  makeUndumpable,
  nameProcess,
  SIGHUP,
  SIGUSR1,
} from '../../sidecar/linux/process.js';
import { EXIT_DENIED } from '../../sidecar/channel/policy/decision.js';
import { AuditSession } from './audit-session.js';
import { createChannel, tellClient } from './channel.js';
import { PolicyWhileAway } from './denial.js';
import { readRequest, type SessionRequest } from './request.js';
import { WrappedSession } from './session.js';
import { startShell } from './shell.js';

function runUnrelayed(request: SessionRequest): void {
  const tell = (text: string): void => tellClient(undefined, text);
  const denial = new PolicyWhileAway(request).refusal();
  tell(denial ?? 'warning: only a terminal or pipes can be recorded, so this command runs unrecorded');
  if (denial) exitNow(EXIT_DENIED);
  startShell(request.program(undefined), [], { unstartable: tell, exited: exitLike });
  // A signal handler alone does not keep Node running.
  setInterval(() => undefined, 2 ** 30);
}

// SIGUSR1 would open Node's inspector to anyone in Kali.
ignoreSignal(SIGUSR1);
const request = readRequest();
const audit = new AuditSession();
makeUndumpable();
nameProcess('wrapper');
const channel = createChannel();
if (channel) {
  // The relay sees a hang-up on the outer terminal, and passes it on by closing the inner one.
  ignoreSignal(SIGHUP);
  new WrappedSession(request, channel, audit);
} else runUnrelayed(request);
