import type { Session } from '../../evidence/locate.js';
import type { LimitOf } from '../../evidence/readers/cursor.js';
import type { AlteredFiles } from '../../evidence/verify/altered-files.js';
import type { Examination } from '../../evidence/verify/verify.js';

/** What `verify` thinks of each file and session. Review reads nothing that was added, and marks what was changed. */
export class Trust {
  private readonly files: AlteredFiles;
  /** By folder. */
  private readonly alteredSessions: Set<string>;
  /** By label. */
  private readonly unsyncedSessions: Set<string>;

  constructor(examinations: Examination[]) {
    this.files = new Map(examinations.flatMap(({ files }) => [...files]));
    const sessions = examinations.flatMap(({ verification }) => verification.sessions);
    this.alteredSessions = new Set(sessions.flatMap(({ verdict, folder }) => (verdict === 'altered' ? folder : [])));
    const findings = examinations.flatMap(({ verification }) => verification.findings);
    this.unsyncedSessions = new Set(findings.flatMap(({ code, subject }) => (code === 'NOT_SYNCED' ? subject : [])));
  }

  /** Bytes that were appended after a seal are not read, nor is a file that is no part of the evidence. */
  readonly limitOf: LimitOf = (path) => {
    const file = this.files.get(path);
    return file && file.state !== 'changed' ? file.signed : Infinity;
  };

  wasAdded(path: string): boolean {
    return this.files.get(path)?.state === 'added';
  }

  wasChanged(path: string): boolean {
    return this.files.size > 0 && this.files.get(path)?.state === 'changed';
  }

  isAltered({ folder }: Session): boolean {
    return this.alteredSessions.has(folder);
  }

  /** A power cut took a part of it. */
  isUnsynced({ label }: Session): boolean {
    return this.unsyncedSessions.has(label);
  }
}
