import { FILE_TYPE, isOfType, type FileCall } from '../../formats/audit/file-call.js';
import { OPEN } from '../../formats/audit/open-flags.js';
import type { Redactor } from '../redact/redactor.js';
import { changedNothing, rowOf, type Call } from './call.js';
import { Places, type Place } from './places.js';
import { REACH, type Actor, type Reach, type Row } from './row.js';

/** What is known of more audit sessions than this is forgotten, the oldest first. */
const MAX_SESSIONS = 8;
const SET_ID = 0o6000;
const DETOURS = new Set(['chroot', 'mount', 'io_uring']);

function subjectOf({ action, descriptor }: FileCall, places: Place[], paths: (string | undefined)[]): string {
  if (action === 'io_uring') return 'set up: audit cannot see the work that goes through it';
  const unnamed = places[0]?.memory ? 'a file in memory' : descriptor ? 'a file that it had open' : 'an unnamed file';
  return paths.map((path) => path ?? unnamed).join(' -> ') || unnamed;
}

function suffixOf({ action, value, flags = 0, operands: [operand] }: FileCall): string {
  if (value) return ` to ${value}`;
  if (flags & OPEN.unnamed) return ', with no name yet';
  const setsId = action === 'create' && operand && operand.mode & SET_ID;
  return setsId ? ` with mode ${(operand.mode & 0o7777).toString(8)}` : '';
}

function reachOf(file: FileCall, [place]: Place[]): Reach {
  const [operand] = file.operands;
  const linkable = !operand || isOfType(operand, FILE_TYPE.regular) || isOfType(operand, FILE_TYPE.folder);
  return {
    movesContents: file.action === 'rename',
    detour: DETOURS.has(file.action) ? file.action : undefined,
    older: place?.older && linkable ? place.id : undefined,
    folder: file.folders.length === 1 ? file.folders[0] : undefined,
  };
}

/** Turns calls on the file system into rows. */
export class Files {
  private readonly sessions = new Map<string, Places>();

  constructor(private readonly redactor: Redactor) {}

  see(call: Call): void {
    this.sessions.get(sessionKey(call))?.see(call);
  }

  /** A call that changed nothing gives none. */
  rowOf(call: Call, file: FileCall, actor: Actor): Row | undefined {
    const places = this.placesOf(call).of(call, file);
    if (changedNothing(call) || file.action === 'read' || file.action === 'memfd') return undefined;
    const shown = places.map(({ path }) => path && this.redactor.text(path));
    const paths = shown.filter((path) => path !== undefined);
    const others = places.flatMap(({ path, aliases = [] }) => aliases.filter((alias) => alias !== path));
    const aliases = [...new Set(others)]
      .map((path) => this.redactor.text(path))
      .filter((path) => !paths.includes(path));
    const target = file.target === undefined ? '' : ` -> ${this.redactor.text(file.target)}`;
    return rowOf(call, 'file', `${file.action} ${subjectOf(file, places, shown)}${target}${suffixOf(file)}`, {
      actor,
      paths,
      aliases: aliases.length > 0 ? aliases : undefined,
      inferred: places.some(({ inferred, path, memory }) => inferred && (path ?? memory)) || undefined,
      [REACH]: reachOf(file, places),
    });
  }

  private placesOf(call: Call): Places {
    const key = sessionKey(call);
    const places = this.sessions.get(key) ?? new Places();
    this.sessions.delete(key);
    if (this.sessions.set(key, places).size > MAX_SESSIONS) this.sessions.delete(this.sessions.keys().next().value!);
    return places;
  }
}

const sessionKey = ({ ses, owner }: Call): string => `${ses} ${owner.session}`;
