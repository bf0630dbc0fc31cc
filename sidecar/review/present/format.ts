import { LATEST_DATE_MS } from '../../evidence/readers/mcp.js';

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** UTC with milliseconds. */
export const formatTime = (ms: number): string => new Date(Math.min(ms, LATEST_DATE_MS)).toISOString();

/** Cuts between characters. Redact first: half a secret is not recognised. A mere slice would keep the whole alive. */
export const shorten = (text: string, length: number): string =>
  text.length <= length ? text : structuredClone(`${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`);
