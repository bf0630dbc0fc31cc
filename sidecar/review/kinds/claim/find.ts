import type { FindableKind } from '../../analysis/finder.js';
import { callEvent } from '../../model/call.js';
import type { CallEvent } from '../../model/event.js';

/** A record that a program wrote. Only its pid, uid and audit session are the kernel's word. */
export interface ClaimEvent extends CallEvent<'claim'> {
  /** The record's type, such as `USER_CMD`. */
  type: string;
  message: string;
}

/** `sudo` logs the command that it was given in hex, where no pattern would find a secret. */
const revealHex = (claim: string): string =>
  claim.replace(
    /\b(cmd|cwd|acct|exe|comm|data)=((?:[0-9A-F]{2})+)\b/g,
    (_field, name: string, hex: string) => `${name}="${Buffer.from(hex, 'hex').toString()}"`,
  );

export const claims: FindableKind<ClaimEvent> = {
  find: (_context, emit) => ({
    call(call) {
      if (call.claim !== undefined)
        emit({ ...callEvent(call, 'claim'), type: call.type, message: revealHex(call.claim) });
    },
  }),
};
