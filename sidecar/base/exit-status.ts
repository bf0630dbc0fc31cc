import { constants } from 'node:os';

/** As a shell gives it for a command that the signal ended. */
export const statusOfSignal = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];
