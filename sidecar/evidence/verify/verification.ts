import type { Finding, Verdict } from './findings.js';

/** What `verify --json` prints. */
export interface Verification {
  verdict: Verdict;
  findings: Finding[];
  /** One for each attempt. */
  sessions: { label: string; folder: string; verdict: Verdict; unverifiedBytes: number }[];
  /** A shell that went on after a restart counts once. */
  sessionCount: number;
  keys: { id: string; publicKey: string; trusted: boolean }[];
  /** The file that named the trusted keys. */
  trustFile: string | null;
  /** What was hashed. */
  files: number;
  bytes: number;
  /** Of a repeated harvest: what was not read again, since it has not changed since an earlier one verified it. */
  unread?: { sessions: number; segments: number };
  /** What is there and nothing signed, in sessions and in the files that no session owns. */
  unverifiedBytes: number;
  /** Whether it can be trusted, and what is missing, in plain sentences. */
  summary: { trust: string; missing: string[] };
}
