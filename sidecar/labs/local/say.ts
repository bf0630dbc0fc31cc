import { printable } from '../../base/printable.js';

/** Messages go to stderr, because stdout belongs to the verb's result, or to the command that a lab runs. */
export function say(message: string): void {
  process.stderr.write(`aptl-capture: ${printable(message)}\n`);
}
