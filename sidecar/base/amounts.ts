const GROUPED = new Intl.NumberFormat('en');
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export const plural = (count: number, noun: string): string =>
  `${count < 1000 ? count : GROUPED.format(count)} ${noun}${count === 1 ? '' : /s$/.test(noun) ? 'es' : 's'}`;

export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${power === 0 ? bytes : (bytes / 1000 ** power).toFixed(1)} ${BYTE_UNITS[power]}`;
}
