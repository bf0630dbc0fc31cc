import type { AlteredFiles } from './altered-files.js';
import type { Confirmed } from './confirmed.js';
import type { Journals } from './lab.js';
import type { Measurer } from './measure.js';

/** What one verification shares between the runs that it checks. */
export interface SharedState {
  measurer: Measurer;
  journals: Journals;
  altered: AlteredFiles;
  keys: Set<string>;
  /** The bytes that nothing signed in the files that no session owns, by name. */
  unsigned: Map<string, number>;
  confirmed?: Confirmed;
}
