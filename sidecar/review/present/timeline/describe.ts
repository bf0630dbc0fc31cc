import { posix } from 'node:path';
import type { Exit, Row, Tie } from '../../analysis/row.js';
import { listSome } from '../../analysis/targets.js';
import { formatDuration } from '../format.js';

export const TIE_WORDS: Record<Tie, string> = {
  explicit_identifier: 'id',
  declared_rule: 'rule',
  time_window_candidate: 'window',
  gap_or_unknown: 'none',
};

export const exitText = ({ code, signal }: Exit): string => (signal ? `killed by ${signal}` : `exit ${code}`);

/** Whether the program that ran is plainly not the one that its first argument names, as `sh` is `dash`. */
const disguised = ({ exe, argv }: Row): boolean =>
  exe !== undefined && !posix.basename(exe).startsWith(posix.basename(argv?.[0] ?? '').replace(/^-/, '') || '/');

function candidateNote(row: Row, nameOf: (label: string) => string): string | undefined {
  if (!row.candidates) return undefined;
  const names = listSome(row.candidates.map(nameOf));
  if (row.basis === 'session-window') return `sender unknown; open at the time: ${names}`;
  if (row.basis !== 'raw-socket-lifetime') return `one of ${names}`;
  return `raw socket open in ${names}${row.actor ? `: ${row.actor.command}` : ''}`;
}

/** What a row knows beyond its text, as short phrases. */
export function notesOf(row: Row, nameOf: (label: string) => string): string[] {
  const lasted = row.kind === 'command' || row.until === undefined ? 0 : row.until - row.time;
  const notes = [
    row.kind === 'claim' && "the program's own claim",
    row.error && row.kind !== 'gap' && (row.kind === 'tool-call' ? row.error : `failed: ${row.error}`),
    disguised(row) && `runs ${row.exe}`,
    row.aliases && `also named ${listSome(row.aliases)}`,
    row.inferred && 'path inferred',
    row.kind === 'command' && (row.uid === 0 ? 'root' : `uid ${row.uid}`) + (row.cwd ? ` in ${row.cwd}` : ''),
    row.exit && exitText(row.exit),
    row.cpuMs !== undefined && `${formatDuration(row.cpuMs)} CPU`,
    lasted >= 1 && formatDuration(lasted),
    candidateNote(row, nameOf) ?? (row.actor && `by ${row.actor.command}`),
    row.syscall?.startsWith('accept') && 'timed from when it began to wait',
    row.late && 'after its session closed',
    row.incomplete && 'records are missing',
  ];
  return notes.filter((note) => typeof note === 'string' && note !== '') as string[];
}
