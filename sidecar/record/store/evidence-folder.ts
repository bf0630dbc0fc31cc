import type { Digest } from '../../evidence/schema.js';
import type { EvidenceFile } from './file.js';
import type { GapReport } from './gap-log.js';

/** Where a source keeps files: a session's folder, or the folders for what no session owns. */
export interface EvidenceFolder {
  create(name: string, header?: Uint8Array): EvidenceFile | undefined;
  /** Nothing more will be added to this file. */
  finish(name: string): void;
  /** Removes a finished file, and writes its digest into the signed chain. */
  drop(name: string, digest: Digest): void;
  reportGap(report: GapReport): void;
}
