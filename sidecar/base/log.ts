import { pino, type Logger } from 'pino';

export type { Logger };

/** Service logs hold states and counts only: never transcript bytes, command lines or audit records. */
export function createLog(name: string, level: string): Logger {
  // A log reader that stalls must not stall the relay, so lines queue up to a limit and are then dropped.
  return pino({ name, level, base: {} }, pino.destination({ sync: false, maxLength: 1 << 20 }));
}
