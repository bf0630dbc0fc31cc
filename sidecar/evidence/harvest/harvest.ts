import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../base/errors.js';
import { PartCache } from '../journal-files.js';
import { FILE_MODE, FOLDER_MODE, isId, isRunId, LAB_FOLDERS, UNBOUND_RUN } from '../layout.js';
import { locate, STATE } from '../locate.js';
import { keyId } from '../signature.js';
import { printable } from '../../base/printable.js';
import { pinFile, toPem } from '../verify/keys.js';
import { summarize } from '../verify/summary.js';
import { verifyAll, type Verification } from '../verify/verify.js';
import { Destination } from './destination.js';
import { Held } from './held.js';
import { HeldFiles } from './held-file.js';
import { Installer } from './install.js';
import type { Listing } from './listing.js';
import { withScratch } from './scratch.js';
import type { Origin } from './origin.js';
import { Download } from './download.js';
import { foldersToList, type Selection } from './selection.js';
import { takeTurn } from './turn.js';

export interface Harvest {
  /** The folder of each run, or of the session that was asked for. */
  folders: string[];
  /** The keys that were pinned, because the state folder trusted none yet. */
  pinned: string[];
  /** What could not be copied, or was left as it was. */
  problems: string[];
  verification: Verification;
  /** Incomplete evidence is no failure: it is all that the lab has. */
  failed: boolean;
}

export function checkSelection({ run, session }: Selection): void {
  if (run !== undefined && !isRunId(run)) throw new UsageError('BAD_ID', `${JSON.stringify(run)} is not a run id`);
  if (session !== undefined && !isId(session))
    throw new UsageError('BAD_ID', `${JSON.stringify(session)} is not a session id`);
}

function pinOnFirstUse(stateDir: string, keys: string[]): string[] {
  if (keys.length === 0 || existsSync(pinFile(stateDir))) return [];
  writeFileSync(pinFile(stateDir), keys.map(toPem).join(''), { mode: FILE_MODE, flag: 'wx' });
  return keys.map(keyId);
}

/** Looks at both sides at once. Gives nothing for less than a run, or if the origin cannot be listed. */
async function compare(
  { picking }: Origin,
  { run, session, sessions }: Selection,
  held: Held,
): Promise<{ listing: Listing; held: Held } | undefined> {
  if (!picking || session || sessions) return undefined;
  const [listing] = await Promise.all([picking.list(foldersToList(run)), held.load(run)]);
  return listing?.get(run ?? LAB_FOLDERS.journal)?.isFolder ? { listing, held } : undefined;
}

/** Copies evidence into `<stateDir>/runs/`, as MCP-red lays it out, and verifies it there. */
export async function harvest(
  origin: Origin,
  selection: Selection,
  stateDir: string,
  cache = new PartCache(),
): Promise<Harvest> {
  checkSelection(selection);
  mkdirSync(join(stateDir, STATE.runs), { recursive: true, mode: FOLDER_MODE });
  const root = realpathSync(join(stateDir, STATE.runs));

  return withScratch(root, async (scratch) => {
    const download = new Download(origin, scratch, cache);
    const chain = await download.begin();
    const repeat = chain ? await compare(origin, selection, new Held(new HeldFiles(stateDir, root, chain))) : undefined;
    const downloaded = await download.fill(selection, repeat?.listing, repeat?.held.keptOf(repeat.listing));
    const { evidence, keys, kept } = downloaded;
    if (keys.length + evidence.sessions.length + kept.sessions.size === 0) throw download.notFound({});
    await takeTurn(scratch);
    const installer = new Installer(downloaded, new Destination(root, scratch));
    // What a lab with no runs holds has to be kept somewhere too.
    const runs = (downloaded.runs.length > 0 ? downloaded.runs : [UNBOUND_RUN]).map((run) => ({
      run,
      ...installer.run(run),
    }));
    // Removing a link to a file changes its ctime, which is about to be noted.
    rmSync(download.volume, { recursive: true });
    const folders = runs.flatMap(({ folder, sessions }) =>
      selection.sessions || (selection.session && sessions.length > 0) ? sessions : folder,
    );
    const conflicts = [...installer.conflicts].map((file) => `${file} differs from the lab's, and was left as it is`);
    const problems = [...download.problems, ...conflicts];
    const pinned = pinOnFirstUse(stateDir, keys);

    const pieces = repeat
      ? runs.map(({ run, folder, installed }) => repeat.held.restamp(run, folder, installed, repeat.listing))
      : folders.map((folder) => locate(folder));
    const confirmed = repeat?.held.confirmed();
    const verification = await verifyAll(
      pieces.map((piece) => ({ ...piece, stateDir })),
      { confirmed, cache },
    );
    for (const { run } of runs) repeat?.held.save(run, confirmed!);
    return {
      folders,
      pinned,
      problems,
      verification,
      failed: problems.length > 0 || verification.verdict === 'altered',
    };
  });
}

/** Where the evidence is, and what verification found. */
export function describeHarvest({ folders, pinned, verification }: Harvest): string {
  const lines = [
    ...folders.map((folder) => `Harvested ${folder}`),
    ...pinned.map((id) => `Pinned key ${id}, which this state folder had not seen: it is trusted from now on`),
  ];
  return lines.map((line) => `${printable(line)}\n`).join('') + summarize(verification);
}
