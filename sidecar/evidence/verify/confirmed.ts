import type { Digest } from '../schema.js';
import type { Finding } from './findings.js';
import type { PresentSession } from './journal.js';
import type { SessionFacts } from './session-facts.js';

export interface SessionCheck extends PresentSession, Pick<SessionFacts, 'strays' | 'attempts'> {
  findings: Finding[];
  unverifiedBytes: number;
  /** Whether `publicKey` did sign it. */
  isSigned: boolean;
}

/**
 * What was read and found sound, by absolute path. A verification does not read again what is here, and adds to it.
 * Its caller must know that none of it has changed.
 */
export interface Confirmed {
  sessions: Map<string, SessionCheck>;
  /** The digest of each segment's signed bytes. */
  segments: Map<string, Digest>;
  /** MCP-red's copies that agree with their recordings. */
  copies: Set<string>;
}
