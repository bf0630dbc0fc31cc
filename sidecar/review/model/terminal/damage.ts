import { FILES } from '../../../evidence/layout.js';

/** Why a recording cannot be shown whole. `bytes` counts those of the typescript that are not shown. */
export type Damage =
  | { kind: 'bad-timing'; line: number; count: number; bytes: number; resumed: boolean }
  | { kind: 'misplaced'; offset: number }
  | { kind: 'cut'; bytes: number }
  | { kind: 'untimed'; bytes: number }
  | { kind: 'simplified' };

const bytesOf = (count: number): string => `${count} ${count === 1 ? 'byte' : 'bytes'}`;

/** It quotes nothing from the recording. */
export function describeDamage(damage: Damage): string {
  switch (damage.kind) {
    case 'bad-timing': {
      const { line, count, bytes, resumed } = damage;
      const what = `${FILES.timing}:${line} is not a timing entry${count > 1 ? `, nor are ${count - 1} more` : ''}`;
      const lost = bytes > 0 ? `; ${bytesOf(bytes)} cannot be told from input, and cannot be shown` : '';
      return `${what}${lost}${resumed ? '; later times may be early' : ''}`;
    }
    case 'misplaced':
      return `${FILES.timing} and ${FILES.marks} disagree about hidden input, so nothing is shown from byte ${damage.offset} of ${FILES.typescript} on`;
    case 'cut':
      return `${FILES.typescript} is cut short, by ${bytesOf(damage.bytes)}`;
    case 'untimed':
      return `${FILES.timing} is cut short: the last ${bytesOf(damage.bytes)} of ${FILES.typescript} cannot be told from input, and cannot be shown`;
    case 'simplified':
      return 'its output asked for more drawing than its size allows, so some repeats, blanks and scrolling are left out';
  }
}
