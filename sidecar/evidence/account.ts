import { join } from 'node:path';
import { messageOf } from '../base/errors.js';
import { scanChain, type Chain } from './chain.js';
import { readChunks } from './readers/chunks.js';
import { isFile, readIfFile } from './files.js';
import { LatestGaps } from './gaps.js';
import { FILES } from './layout.js';
import { parseWith } from './parse.js';
import { End, Gap, Manifest, Opening, SessionEvent, type Denial, type Link } from './schema.js';

/** A session's facts, from its manifest or else from its events. Nothing here has been verified. */
export interface Account {
  opening?: Opening;
  manifest?: Manifest;
  end?: End;
  /** When it closed, or else the time of its newest event. */
  lastAt?: string;
  gaps: Gap[];
  denials: Denial[];
  clockSteps: Manifest['clockSteps'];
  auditSession: number | null;
  /** Why the account is missing or partial. */
  unreadable?: string;
}

export type ChainEnd = Omit<Chain<never>, 'entries'>;

type Checkpoint = Extract<SessionEvent, { type: 'checkpoint' }> & Link;

export interface Events extends Chain<SessionEvent> {
  /** The newest checkpoint. They come once a second, so `entries` leaves them out. */
  checkpoint?: Checkpoint;
  lastAt?: string;
}

/** Gives nothing if there is no such file. */
export function readEvents(folder: string, onEvent?: (event: SessionEvent & Link) => void): Events | undefined {
  const file = join(folder, FILES.events);
  if (!isFile(file)) return undefined;
  const events: Omit<Events, keyof ChainEnd> = { entries: [] };
  const end = scanChain(readChunks(file), SessionEvent, (event) => {
    onEvent?.(event);
    events.lastAt = event.at;
    if (event.type === 'checkpoint') events.checkpoint = event;
    else events.entries.push(event);
  });
  return { ...events, ...end };
}

export function parseManifest(bytes: Buffer): Manifest | undefined {
  try {
    return parseWith(Manifest, JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}

export function accountFromEvents(events: (SessionEvent & Link)[]): Account {
  const account: Account = { gaps: [], denials: [], clockSteps: [], auditSession: null, lastAt: events.at(-1)?.at };
  const gaps = new LatestGaps();
  for (const event of events) {
    if (event.type === 'open') account.opening = Opening.parse(event);
    else if (event.type === 'close') account.end = End.parse(event);
    else if (event.type === 'gap') gaps.take(event);
    else if (event.type === 'denial') account.denials.push({ missing: event.missing, mode: event.mode });
    else if (event.type === 'clock-step') account.clockSteps.push({ at: event.at, stepMs: event.stepMs });
    else if (event.type === 'audit-session') account.auditSession = event.ses;
  }
  return { ...account, gaps: gaps.all().map(({ line }) => Gap.parse(line)) };
}

export function readAccount(folder: string): Account {
  try {
    const bytes = readIfFile(join(folder, FILES.manifest));
    const manifest = bytes && parseManifest(bytes);
    if (manifest) {
      const { end, closedAt: lastAt, gaps, denials, clockSteps, auditSession } = manifest;
      return { opening: manifest, manifest, end, lastAt, gaps, denials, clockSteps, auditSession };
    }
    const events = readEvents(folder);
    const account = { ...accountFromEvents(events?.entries ?? []), lastAt: events?.lastAt };
    if (bytes) account.unreadable = `${FILES.manifest} is not a valid manifest`;
    else if (events?.newer) account.unreadable = `it has format ${events.newer}: upgrade aptl-capture`;
    else if (events?.damage) account.unreadable = `${FILES.events} ${events.damage}`;
    else if (!account.opening) account.unreadable = `${FILES.events} is missing or empty`;
    return account;
  } catch (error) {
    return { ...accountFromEvents([]), unreadable: messageOf(error) };
  }
}

export const sealedBytes = ({ files }: Manifest): number =>
  Object.values(files).reduce((sum, { size }) => sum + size, 0);
