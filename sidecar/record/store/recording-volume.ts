import type { SourceName } from '../../evidence/layout.js';
import type { End } from '../../evidence/schema.js';
import type { GapTotals } from './gap-log.js';
import type { Identity } from './identity.js';
import type { JournalledSession } from './journal.js';
import type { Storage } from './storage.js';
import type { Unowned } from './unowned.js';

/** What a recording needs of the volume that holds it. */
export interface RecordingVolume {
  readonly storage: Storage;
  readonly identity: Identity;
  readonly unowned: Unowned;
  readonly gapTotals: GapTotals;
  readonly handedOver: ReadonlyMap<SourceName, number>;
  readonly writtenUpToMs: number;
  journalSeal(name: JournalledSession, manifestHash: string, reason: End['reason']): void;
}
