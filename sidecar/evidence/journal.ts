import { join } from 'node:path';
import { readChain, type Chain } from './chain.js';
import { JOURNAL_FILE } from './layout.js';
import { JournalEntry } from './schema.js';
import { readIfFile } from './session.js';

/** The journal of a volume, or of a harvested run's copy of a lab. */
export function readJournal(lab: string): Chain<JournalEntry> | undefined {
  const bytes = readIfFile(join(lab, JOURNAL_FILE));
  return bytes && readChain(bytes, JournalEntry);
}
