import { printable } from '../../base/printable.js';

/** The lab's own messages go to stderr, because stdout belongs to its command. */
export function say(message: string): void {
  process.stderr.write(`aptl-capture: ${printable(message)}\n`);
}
