// A run of one-shots, and one more to add to it. It imports TypeScript, so harvest.mjs bundles it.
import { cpSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../../sidecar/evidence/layout.js';
import { START, Volume } from '../../test/fixtures/evidence.js';
import { below, bytes, skewedShares } from './seeded.mjs';

const SMALL_SEGMENTS = 4;
const ARCHIVED_SEGMENTS = 50;
const POOL = bytes(1 << 20);

/** Harvest and verify do not look into a session's files. */
const filler = (size) => Buffer.alloc(Math.ceil(size), POOL.subarray(below(1000)));

function addSession(volume, number, size) {
  return volume.session({
    session: `exec-${volume.now}-${number.toString(16).padStart(8, '0')}`,
    command: `curl -s http://target/page/${number}`,
    terminal: [['O', filler(size / 4)]],
    files: { [FILES.audit]: filler(size / 2), [FILES.pcap]: filler(size / 4), [FILES.pacct]: filler(128) },
  });
}

/** The last session is kept in `new/`, with the journal as it was before and after it. */
function writeCorpus(folder, sessions, bytesPerSession) {
  const volume = new Volume(join(folder, 'volume'));
  for (let number = 0; number < ARCHIVED_SEGMENTS + SMALL_SEGMENTS; number++) {
    const names = [`_audit/audit-${START + number}.log`, `_proc-acct/pacct-${START + number}`];
    for (const name of names) {
      volume.segment(name, filler(30_000), true);
      if (number < ARCHIVED_SEGMENTS)
        renameSync(join(volume.folder, name), join(volume.folder, name.replace(/^[^/]*/, '_archive')));
    }
  }
  volume.segment(`_pcap/packets-${START}.pcap`, filler(sessions * 1000), true);
  for (const [number, share] of skewedShares(sessions).entries())
    addSession(volume, number, share * sessions * bytesPerSession);
  cpSync(join(volume.folder, '_journal'), join(folder, 'journal-before'), { recursive: true });
  const last = addSession(volume, sessions, bytesPerSession);
  cpSync(join(volume.folder, '_journal'), join(folder, 'journal-after'), { recursive: true });
  mkdirSync(join(folder, 'new'));
  renameSync(last.folder, join(folder, 'new', last.identity.session));
}

writeCorpus(process.argv[2], Number(process.argv[3]), Number(process.argv[4]));
