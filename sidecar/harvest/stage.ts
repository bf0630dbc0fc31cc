import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CaptureError } from '../errors.js';
import { readAccount, readEvents } from '../evidence/account.js';
import { isFile } from '../evidence/files.js';
import {
  FILES,
  FOLDER_MODE,
  isId,
  JOURNAL_FILE,
  LAB_FOLDERS,
  PUBLIC_KEY_FILE,
  sessionFolder,
} from '../evidence/layout.js';
import { locate, unownedCopies, type Evidence, type Session } from '../evidence/locate.js';
import { sessionFiles } from '../evidence/session.js';
import { TwinNames } from '../evidence/twins.js';
import { soundHistory, type History } from '../verify/history.js';
import type { Source } from './source.js';

const RETRIES = 2;
const RETRY_DELAY_MS = 100;
/** Beyond this many sessions, one more copy of their run is cheaper than a call for each. */
const MAX_SINGLE_RETRIES = 8;
const MAX_LISTED = 10;

const { journal, audit, pacct, packets, archive, unrecorded } = LAB_FOLDERS;
/** Segments move into the archive, so it is copied after the folders that they leave. */
const SEGMENT_FOLDERS = [audit, pacct, packets, archive];

/** At the top of a volume: not the journal, which has been copied, nor the sidecar's hidden working files. */
const isEvidence = (name: string): boolean => isId(name) && name !== journal;

/** With no run, every run. */
export interface Selection {
  run?: string;
  session?: string;
}

/** A path that the copy should have had, and the volume's folders that may hold it. */
interface Omission {
  path: string;
  parts: string[];
  /** The recording or segment that it belongs to, which the lab may have removed on purpose. */
  owner?: string;
}

const historyOf = (volume: string): History => soundHistory([volume]).history;

/** `docker cp` skips a file that it cannot read and exits 0, and a copy that crosses a seal lacks the manifest. */
function missingFiles({ folder, seal, end, opening }: Session, history: History): string[] {
  const sizes = sessionFiles(folder);
  if (seal) {
    const files = Object.entries(readAccount(folder).manifest?.files ?? {});
    return files.flatMap(([file, { size }]) => ((sizes.get(file) ?? -1) < size ? file : []));
  }
  if (sizes.has(FILES.manifest)) return [];
  if (history.sessions.get(opening?.id ?? '')?.seal || (end && !sizes.has(FILES.pendingManifest)))
    return [FILES.manifest];
  // A full disk can keep a file from being made, and the ring removes later pcap segments.
  const signed = new Set<string>([FILES.events]);
  readEvents(folder, (event) => {
    if (event.type === 'checkpoint') for (const file of Object.keys(event.files)) signed.add(file);
  });
  return Object.values(FILES).filter((file) => !sizes.has(file) && signed.has(file));
}

function* omissionsIn(staged: Evidence, history: History, { run, session }: Selection): Generator<Omission> {
  for (const each of staged.sessions) {
    const parts = [`${each.place!.run}/${each.place!.session}`];
    for (const file of missingFiles(each, history))
      yield { path: `${each.label}/${file}`, parts, owner: each.opening?.id };
  }
  const labels = new Set(staged.sessions.map(({ label }) => label));
  for (const [id, name] of history.sessions) {
    const isWanted = session
      ? name.run === run && name.session === session
      : [run ?? name.run, unrecorded].includes(name.run);
    if (isWanted && name.seal && !name.pruned && !labels.has(sessionFolder(name))) {
      yield { path: sessionFolder(name), parts: [`${name.run}/${name.session}`], owner: id };
    }
  }
  const names = new Set(unownedCopies({ ...staged, sessions: [] }).map(({ name }) => name));
  for (const [name, { file, dropped }] of session ? [] : history.segments) {
    if (!dropped && !names.has(name)) yield { path: file, parts: SEGMENT_FOLDERS, owner: name };
  }
}

/** A private folder that is filled until it looks like the selected part of the volume. */
export class Stage {
  readonly volume: string;
  readonly problems = new Set<string>();
  readonly #names = new TwinNames();

  constructor(
    private readonly source: Source,
    private readonly folder: string,
  ) {
    this.volume = join(folder, 'volume');
    // A run may be named `_Journal`.
    for (const name of Object.values(LAB_FOLDERS)) this.#names.of(name);
  }

  /** The journal is copied first, so that all that it names is there to be copied. */
  async fill(selection: Selection): Promise<{ staged: Evidence; keys: string[] }> {
    // Without this, `--all` would copy the whole of any folder that it was pointed at.
    if (!(await this.#copyJournal()) && !(await this.#copy(audit))) throw this.absent({});
    const history = historyOf(this.volume);
    const { run, session } = selection;
    const part = session ? `${run}/${session}` : (run ?? '.');
    if (!(await this.#copy(part))) throw this.absent(selection);
    for (const shared of run ? (session ? [audit, pacct] : [...SEGMENT_FOLDERS, unrecorded]) : [])
      await this.#copy(shared);

    for (let round = 0; ; round++) {
      const staged = locate(this.volume);
      const omissions = [...omissionsIn(staged, history, selection)];
      if (omissions.length > 0 && round === RETRIES) await this.#report(omissions);
      if (omissions.length === 0 || round === RETRIES) return { staged, keys: [...history.keys] };
      await sleep(RETRY_DELAY_MS);
      const parts = [...new Set(omissions.flatMap((each) => each.parts))];
      const runs = new Set(parts.map((each) => each.split('/')[0]!));
      for (const again of parts.length > MAX_SINGLE_RETRIES ? runs : parts) await this.#copy(again);
    }
  }

  async #copyJournal(): Promise<boolean> {
    const missing = (): string[] => [JOURNAL_FILE, PUBLIC_KEY_FILE].filter((file) => !isFile(join(this.volume, file)));
    for (let round = 0; round <= RETRIES && missing().length > 0; round++) await this.#copy(journal);
    mkdirSync(join(this.volume, journal), { recursive: true, mode: FOLDER_MODE });
    for (const file of missing()) this.#omitted(file);
    return !missing().includes(JOURNAL_FILE);
  }

  /** A second copy goes over the first, so it can only add to it. */
  #copy(part: string, volume = this.volume): Promise<boolean> {
    const pathOf = (path: string): string => join(volume, this.#names.of(join(part, path)));
    return this.source.copy(part, {
      folder: pathOf('.'),
      pathOf,
      wants: (path) => part !== '.' || isEvidence(path.split('/')[0]!),
      refuse: (path) =>
        this.problems.add(`${join(part)}/${path} in ${this.source.name} is not a regular file, and was not copied`),
    });
  }

  /** What the lab pruned or rotated away since the journal was copied is no fault of the copy. */
  async #report(omissions: Omission[]): Promise<void> {
    const later = join(this.folder, 'later');
    await this.#copy(journal, later);
    const { sessions, segments } = historyOf(later);
    for (const { path, owner = '' } of omissions) {
      if (!sessions.get(owner)?.pruned && !segments.get(owner)?.dropped) this.#omitted(path);
    }
  }

  #omitted(path: string): void {
    this.problems.add(`${path} is missing or cut short in the copy from ${this.source.name}`);
  }

  absent({ run, session }: Selection): CaptureError {
    const kept = [...historyOf(this.volume).sessions.values()].filter(
      (each) => !each.pruned && each.run !== unrecorded,
    );
    const names = [...new Set(kept.flatMap((each) => (!session ? each.run : each.run === run ? each.session : [])))];
    const subject = session ? `session ${run}/${session}` : run ? `run ${run}` : 'evidence volume';
    const known = names.length > 0 ? `; its newest are ${names.slice(-MAX_LISTED).join(', ')}` : '';
    return new CaptureError('NOT_IN_SOURCE', `${this.source.name} has no ${subject}${known}`);
  }
}
