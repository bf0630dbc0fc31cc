import type { AlteredFiles } from './altered-files.js';
import type { Journals } from './lab.js';
import type { Measurer } from './measure.js';

/** What one verification shares between the runs that it checks. */
export interface SharedState {
  measurer: Measurer;
  journals: Journals;
  altered: AlteredFiles;
  keys: Set<string>;
  /** The bytes that nothing signed: of sessions by label, and of unowned files by name. */
  unverified: { sessions: Map<string, number>; segments: Map<string, number> };
}
