/** Names on the evidence volume. The wrapper bundles this file, so it imports nothing. */

export const FORMAT_VERSION = 2;
export const FOLDER_MODE = 0o700;
export const FILE_MODE = 0o600;

export const SOURCES = ['terminal', 'packets', 'audit', 'pacct'] as const;
export type SourceName = (typeof SOURCES)[number];

/** A session's files, relative to its folder. */
export const FILES = {
  manifest: 'manifest.json',
  /** The manifest in the instant between the `close` event and its rename. */
  pendingManifest: 'manifest.json.part',
  events: 'events.jsonl',
  typescript: 'pty/typescript',
  timing: 'pty/timing',
  /** `E OFFSET LENGTH` marks stderr, and `H OFFSET LENGTH` input to a line prompt with echo off, in the typescript. */
  marks: 'pty/marks',
  pcap: 'pcap/session.pcap',
  audit: 'audit/audit.log',
  pacct: 'proc-acct/pacct',
} as const;

/** The volume's own folders. No run may take one of these names. */
export const LAB_FOLDERS = {
  audit: '_audit',
  pacct: '_proc-acct',
  packets: '_pcap',
  /** Older segments of `_audit/` and `_proc-acct/`, under the same file names. */
  archive: '_archive',
  journal: '_journal',
  /** Laid out like a run: logins that the kernel saw and the relay did not. */
  unrecorded: '_unrecorded',
} as const;

/** Segments move into the archive, so it comes after the folders that they leave. */
export const SEGMENT_FOLDERS: string[] = [
  LAB_FOLDERS.audit,
  LAB_FOLDERS.pacct,
  LAB_FOLDERS.packets,
  LAB_FOLDERS.archive,
];

export const JOURNAL_FILE = `${LAB_FOLDERS.journal}/journal.jsonl`;
/** The journal's earlier parts. No id has a plus sign, so no run has this name. */
export const OLDER_JOURNAL = `${LAB_FOLDERS.journal}+older`;
export const PUBLIC_KEY_FILE = `${LAB_FOLDERS.journal}/key.pub`;
/** Space held back for gaps and seals. It is not evidence. */
export const RESERVE_FILE = '.reserve';

export const UNBOUND_RUN = '_unbound';
const MAX_ID_LENGTH = 255;

export const isId = (text: string): boolean =>
  text.length <= MAX_ID_LENGTH && /^[A-Za-z0-9_][A-Za-z0-9._-]*$/.test(text) && !text.includes('..');

export const isRunId = (text: string): boolean => isId(text) && !Object.values<string>(LAB_FOLDERS).includes(text);

export interface SessionName {
  run: string;
  session: string;
  attempt: number;
}

export const ATTEMPT_FOLDER = /^attempt-([1-9]\d*)$/;

/** A session's folder, relative to the volume. */
export const sessionFolder = ({ run, session, attempt }: SessionName): string =>
  attempt === 1 ? `${run}/${session}` : `${run}/${session}/attempt-${attempt}`;

export const isSessionFile = (file: string): boolean =>
  Object.values<string>(FILES).includes(file.replace(/(?<=\.pcap)[1-9]\d*$/, ''));

/** The epoch milliseconds in the name of a segment that no session owns. */
export const stampOf = (path: string): number => Number(/(\d+)[^/]*$/.exec(path)?.[1] ?? 0);

/** Segments count from 0. Rotation removes segments and renames none, so numbers may be skipped. */
export const pcapSegment = (index: number): string => FILES.pcap + (index === 0 ? '' : index);

/** The reason of a gap in a session's pcap whose packets are in the lab's own capture. */
export const NOT_COPIED = 'not-copied';
