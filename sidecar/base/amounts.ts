const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

/** Intl would take longer to start than a small run takes to read. */
const grouped = (count: number): string => String(count).replace(/\B(?=(?:\d{3})+$)/g, ',');

export const plural = (count: number, noun: string): string =>
  `${grouped(count)} ${noun}${count === 1 ? '' : /s$/.test(noun) ? 'es' : 's'}`;

export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${power === 0 ? bytes : (bytes / 1000 ** power).toFixed(1)} ${BYTE_UNITS[power]}`;
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** The last time that a `Date` can hold. */
export const LATEST_DATE_MS = 8.64e15;

/** UTC with milliseconds. */
export const formatTime = (ms: number): string => new Date(Math.min(ms, LATEST_DATE_MS)).toISOString();
