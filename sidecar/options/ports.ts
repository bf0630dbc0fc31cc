import { refuseThousands } from './numbers.js';
import { refuse, tidy } from './parser.js';
import { splitList } from './words.js';

/** Both ends are inside it. */
export type PortRange = [low: number, high: number];

export const MAX_PORT = 65535;
export const PORT_RANGE = /^(\d+)(?:-(\d+))?$/;

function parseRange(text: string): PortRange {
  const [, low, high = low] =
    PORT_RANGE.exec(text) ??
    refuse('BAD_PORT', text, 'is not a port: give a number such as 22, or a range such as 20-25');
  const range: PortRange = [Number(low), Number(high)];
  if (Math.max(...range) > MAX_PORT) refuse('BAD_PORT', text, `is too high: give a number up to ${MAX_PORT}`);
  if (range[0] > range[1]) refuse('BAD_PORT', text, `runs backwards: write ${high}-${low}`);
  return range;
}

/** Ports and ranges of them, such as `22, 80`, `22 80` or `20-25`, in the order given. */
export function parsePorts(text: string): PortRange[] {
  refuseThousands('BAD_PORT', text);
  return [...new Set(splitList(tidy(text).replace(/ ?[-–] ?/g, '-')))].map(parseRange);
}
