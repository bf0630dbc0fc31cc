import { posix } from 'node:path';
import { detached } from '../../base/detached.js';
import { dropOlderHalf } from '../analysis/bounded.js';
import type { CommandEvent } from '../kinds/command/find.js';
import type { Copies } from './copies.js';
import { isLoader, isShellName, loadedAt, namesOf, scriptAt } from './program-names.js';

/** What a process runs, under whatever name. Nothing in it is redacted. */
export interface Program {
  /** The file that the kernel ran, or was asked to. */
  image: string;
  /** `image`, under each name that it is usually run by: `/usr/bin/python3` for `/usr/bin/python3.13`. */
  paths: string[];
  /** `paths`, and what else it may be: the files that it was copied from, its script or applet, and its `argv[0]`. */
  possiblePaths: string[];
  /** The names of the file that `image` was first copied from, or else its own. */
  originalNames: string[];
  /** The names of all that it may be, but not `argv[0]`, which anyone can choose. Ask `names.includes('nmap')`. */
  names: string[];
  /** One of `names` is a shell's. */
  isShell: boolean;
  /** Where its own arguments start in `argv`, after any loader, interpreter or `busybox`. */
  argumentsAt: number;
  cwd?: string;
  uid?: number;
}

type Identity = Omit<Program, 'argumentsAt' | 'cwd' | 'uid'>;
/** The paths that a file has had, from the first to the one that it has now. */
type History = string[];

const MAX_IDENTITIES = 4000;
const MAX_PATH_CHARACTERS = 4096;
const SYSTEM_PATH = /^\/(?:usr|s?bin|opt)\//;

export const absolute = (path: string, cwd = '/'): string => posix.resolve(cwd.startsWith('/') ? cwd : '/', path);

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf('/') + 1);

function spellingsOf(path: string): string[] {
  const [, ...others] = namesOf(path);
  return [path, ...others.map((name) => folderOf(path) + name)];
}

/** A tool that was unpacked in /tmp and then installed does not run from /tmp, so only its name carries over. */
const likenessesOf = (history: History): string[] =>
  history.map((path) => (SYSTEM_PATH.test(path) ? path : folderOf(history.at(-1)!) + posix.basename(path)));

function identityOf(histories: History[], named: string | undefined): Identity {
  const own = histories[0]!;
  const image = own.at(-1)!;
  const names = [...new Set(histories.flat().flatMap(namesOf))];
  return {
    image,
    paths: spellingsOf(image),
    possiblePaths: [...new Set([image, ...histories.flatMap(likenessesOf), named ?? image].flatMap(spellingsOf))],
    originalNames: namesOf(own[0]!),
    names,
    isShell: names.some(isShellName),
  };
}

/** Tells what an exec runs. The processes of one program share its lists. */
export class Identities {
  private readonly known = new Map<string, Identity>();

  constructor(private readonly copies: Copies) {}

  of({ argv, exe, cwd, uid }: Pick<CommandEvent, 'argv' | 'exe' | 'cwd' | 'uid'>): Program {
    // A login shell's name starts with a dash.
    const given = (argv[0] ?? '').slice(0, MAX_PATH_CHARACTERS).replace(/^-/, '');
    const named = given.includes('/') ? absolute(given, cwd) : `/usr/bin/${given}`;
    const histories = [this.copies.historyOf(exe?.replace(/ \(deleted\)$/, '') ?? named)];
    const current = (): Identity => this.shared(histories, given.includes(' ') ? undefined : named);
    let [identity, argumentsAt] = [current(), 1];

    const add = (history: History): void => {
      histories.push(history);
      identity = current();
    };
    const addArgument = (offset: number): void => {
      const path = offset < 0 ? undefined : argv[argumentsAt + offset];
      if (path === undefined || path.length > MAX_PATH_CHARACTERS) return;
      argumentsAt += offset + 1;
      const isModule = offset > 0 && argv[argumentsAt - 2] === '-m' && identity.names.includes('python');
      add(isModule ? [`/usr/bin/${path}`] : this.copies.historyOf(absolute(path, cwd)));
    };
    if (identity.names.some(isLoader)) addArgument(loadedAt(argv.slice(1)));
    if (identity.names.includes('busybox')) {
      const called = posix.basename(argv[argumentsAt - 1] ?? '');
      const applet = called.startsWith('busybox') ? (argv[argumentsAt++] ?? called) : called;
      add([`/usr/bin/${applet.slice(0, MAX_PATH_CHARACTERS)}`]);
    }
    addArgument(scriptAt(identity.names, argv.slice(argumentsAt)));
    const { image, paths, possiblePaths, originalNames, names, isShell } = identity;
    return { image, paths, possiblePaths, originalNames, names, isShell, argumentsAt, cwd, uid };
  }

  private shared(histories: History[], named: string | undefined): Identity {
    // No path holds a NUL.
    let key = named ?? '';
    for (const history of histories) key += `\0\0${history.join('\0')}`;
    let identity = this.known.get(key);
    if (identity) return identity;
    identity = identityOf(
      histories.map((history) => history.map(detached)),
      named && detached(named),
    );
    dropOlderHalf(this.known.set(detached(key), identity), MAX_IDENTITIES);
    return identity;
  }
}
