// The targets that a command line gives to a network tool.
import { isIP } from 'node:net';
import { posix } from 'node:path';
import { UsageError } from '../../../base/errors.js';
import { parseHost } from '../../../options/hosts.js';
import { parseScopeEntry, type Addresses, type ScopeEntry } from '../../../options/scope-entry.js';
import { simpleCommands } from '../../../formats/shell-words.js';
import { isShellName } from '../program-names.js';
import { Redirects } from './redirects.js';
import { INTERPRETERS, LAUNCHERS, NO_TARGET, PROXIES, toolNamed, type Tool } from './tools.js';

export interface NamedTarget {
  /** As the command spells the host. */
  text: string;
  entry: ScopeEntry;
  /** Another host is to contact it, so that Kali's own traffic will not show it. */
  isIndirect: boolean;
  /** What the tool was told to leave out. */
  spared: Addresses[];
}

const MAX_DEPTH = 4;
const MAX_WORDS = 4096;
const MAX_WORD_CHARACTERS = 1024;
const MAX_SPARED = 64;
const DEFAULT_PORTS = new Map(Object.entries({ http: '80', https: '443' }));
const HOST = String.raw`\[[^\]]*\]|[^:/,]+`;
const URL_HOST = new RegExp(String.raw`^(?:([a-z][a-z\d+.-]*):)?//(?:[^/?#]*@)?(\[[^\]]*\]|[^:/?#]+)(?::(\d+))?`, 'i');
const HOST_AND_PORT = new RegExp(String.raw`^(${HOST})(?::(\d+))?`);
const FORWARD = new RegExp(String.raw`(?:^|:)(${HOST}):(\d+)$`);
const SOCAT = new RegExp(String.raw`^(?:(?:tcp|udp|sctp)[46]?(?:-connect|-sendto)?|openssl|ssl):(${HOST}):(\d+)`, 'i');
const SOCAT_PROXY = new RegExp(String.raw`^(?:socks4a?|proxy):[^:]+:(${HOST}):(\d+)`, 'i');
const REMOTE_PATH = /^(?:[^/:]*@)?(\[[^\]]*\]|[^:/@]+):/;
const DEVICE = /^\/dev\/(?:tcp|udp)\/([^/]+)\/(\d+)$/;

/** Undefined for a word that is no host. */
function entryOf(host: string, port?: string): ScopeEntry | undefined {
  if (host.length > MAX_WORD_CHARACTERS) return undefined;
  // A bare number is far more often a count or a port than an address.
  if (/^\d*$/.test(host) || host.startsWith('*')) return undefined;
  try {
    const entry = parseScopeEntry(host);
    return /^\d{1,5}$/.test(port ?? '') ? { ...entry, ports: [[Number(port), Number(port)]] } : entry;
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

const withoutUser = (word: string): string => word.slice(word.lastIndexOf('@') + 1);

/** Reads the arguments of one tool. */
class Reading {
  readonly targets: NamedTarget[] = [];
  /** What ssh is to run on the other host. */
  remote: string[] = [];
  isIdle = false;
  private readonly operands: { word: string; mayBeValue: boolean }[] = [];
  private readonly spared: Addresses[] = [];
  private readonly redirects = new Redirects();
  private hasUnknownSpared = false;
  private port: string | undefined;

  constructor(
    private readonly tool: Tool,
    words: string[],
    private isIndirect: boolean,
  ) {
    for (let index = 0; index < words.length; index++) {
      const [word = '', next = ''] = words.slice(index, index + 2).map((one) => one.slice(0, MAX_WORD_CHARACTERS));
      if (word.startsWith('-')) index += this.option(word, next);
      else if (tool.operands === 'ssh' && this.operands.length > 0) {
        this.remote = words.slice(index);
        break;
      } else this.operands.push({ word, mayBeValue: /^--[^=]+$/.test(words[index - 1] ?? '') });
    }
    if (tool.operands === 'host-port') this.operands.splice(0, this.operands.length, ...this.hostAndPort());
    for (const { word, mayBeValue } of this.operands) this.operand(word, mayBeValue);
  }

  private hostAndPort(): Reading['operands'] {
    const first = this.operands.findIndex(({ word }) => entryOf(word));
    this.port = this.operands[first + 1]?.word;
    return this.operands.slice(first, first + 1);
  }

  /** Returns how many further words it takes. */
  private option(word: string, next: string): number {
    const { valued = '', targets, idle, proxy, redirects } = this.tool;
    const [, long = word, attached] = /^(--?[\w-]{2,})=(.*)$/s.exec(word) ?? [];
    const isLong = word.startsWith('--') || targets?.test(long) || NO_TARGET.test(long);
    // nmap's -sS, -PS and -T4 are words, and not groups of letters.
    const letters = isLong ? [] : [...word.slice(1, this.tool === toolNamed('nmap') ? 2 : undefined)];
    const at = letters.findIndex((letter) => valued.includes(letter));
    const name = at < 0 ? long : `-${letters[at]}`;
    const given = at < 0 ? attached : word.slice(at + 2) || undefined;
    const takesValue = at >= 0 || [targets, proxy, redirects, NO_TARGET].some((options) => options?.test(name));
    this.isIdle ||= /^--(?:help|version)$/.test(word) || idle?.test(at < 0 ? long : word.slice(0, at + 2)) === true;
    if (!takesValue || (given === undefined && next.startsWith('-'))) return 0;
    this.value(name, given ?? next);
    return Number(given === undefined);
  }

  private value(option: string, value: string): void {
    const { targets, proxy, redirects, operands } = this.tool;
    if (proxy?.test(option)) {
      this.addUrl(value);
      this.isIndirect = true;
    } else if (redirects?.test(option)) this.redirects.add(option, value);
    // A redirect may follow it.
    else if (redirects && targets?.test(option)) this.operands.push({ word: value, mayBeValue: false });
    else if (targets?.test(option))
      for (const one of value.includes('//') ? [value] : value.split(',')) this.addUrl(one);
    else if (option === '--exclude') this.spare(value);
    else if (/^--exclude-?file$/.test(option)) this.hasUnknownSpared = true;
    else if (operands !== 'ssh' && operands !== 'copies') return;
    else if (option === '-J' || (option === '-o' && /^proxyjump[= ]/i.test(value))) {
      for (const hop of value.replace(/^proxyjump[= ]/i, '').split(',')) {
        this.addUrl(withoutUser(hop));
        this.isIndirect = true;
      }
    } else if (option === '-o') this.isIndirect ||= /^proxycommand/i.test(value);
    else if (operands === 'ssh' && option === '-p') this.port = value;
    else if (operands === 'ssh' && (option === '-L' || option === '-W')) this.addMatch(FORWARD.exec(value), true);
  }

  private spare(list: string): void {
    for (const word of list.split(',')) {
      const entry = entryOf(word);
      if (entry && 'low' in entry && this.spared.length < MAX_SPARED) this.spared.push(entry);
      else this.hasUnknownSpared = true;
    }
  }

  private operand(word: string, mayBeValue: boolean): void {
    const { operands, isColonOptional } = this.tool;
    if (operands === 'none') return;
    if (operands === 'socat') {
      this.addMatch(SOCAT.exec(word));
      this.addMatch(SOCAT_PROXY.exec(word), true);
    } else if (operands === 'servers') {
      if (word.startsWith('@')) this.add(word.slice(1), '53');
    } else if (URL_HOST.test(word)) this.addUrl(word);
    else if (operands === 'copies') this.addMatch(REMOTE_PATH.exec(isColonOptional ? `${word}:` : word));
    else if (operands === 'ssh' || operands === 'host-port') this.add(withoutUser(word), this.port);
    else if (operands === 'marked') this.add(word.includes('@') ? withoutUser(word) : '');
    else if (operands === 'addresses' || mayBeValue) {
      if ('low' in (entryOf(word) ?? {})) this.add(word);
    } else if (operands === 'urls') this.addUrl(word);
    else this.add(word);
  }

  /** A URL, or a host with or without a port and a path. */
  private addUrl(word: string): void {
    const [, scheme = '', host, port = DEFAULT_PORTS.get(scheme.toLowerCase())] = URL_HOST.exec(word) ?? [];
    const isAddresses = !/^[^:]*:\d+$|\]:/.test(word) && 'low' in (entryOf(word) ?? {});
    if (host === undefined) return isAddresses ? this.add(word) : this.addMatch(HOST_AND_PORT.exec(word));
    if (scheme !== 'file') this.add(host, port);
  }

  private addMatch(match: RegExpExecArray | null, isIndirect?: boolean): void {
    if (match) this.add(match[1]!, match[2], isIndirect);
  }

  private add(text: string, port?: string, isIndirect = this.isIndirect): void {
    for (const destination of this.redirects.of(text, port)) this.addContacted(...destination, isIndirect);
  }

  private addContacted(text: string, port: string | undefined, isIndirect: boolean): void {
    const entry = entryOf(text, port);
    if (!entry || (this.hasUnknownSpared && 'low' in entry && entry.low < entry.high)) return;
    const bare = text.replace(/^\[(.*)\]$/, '$1');
    const address = isIP(bare) ? parseHost(bare) : undefined;
    this.targets.push({
      text: address?.kind === 'address' ? address.address : bare,
      entry,
      isIndirect,
      spared: this.spared,
    });
  }
}

/** `argv[0]` is the program's name. Undefined if it is no tool that is known. */
export function targetsOfCommand(argv: string[], isIndirect = false, depth = 0): NamedTarget[] | undefined {
  const [first = '', ...words] = argv.slice(0, MAX_WORDS);
  const name = posix.basename(first);
  const tool = toolNamed(name);
  if (depth > MAX_DEPTH) return undefined;
  if (tool) {
    const { targets, remote, isIdle } = new Reading(tool, words, isIndirect);
    return isIdle ? [] : [...targets, ...targetsOfScript(remote.join(' '), depth + 1)];
  }
  if (INTERPRETERS.test(name)) return targetsOfCommand(words, isIndirect, depth + 1);
  // On Kali, what a shell or sudo runs is an exec of its own.
  if (!isIndirect && !PROXIES.test(name)) return undefined;
  if (isShellName(name) && /^-\w*c$/.test(words[0] ?? '')) return targetsOfScript(words[1] ?? '', depth + 1);
  if (!PROXIES.test(name) && !LAUNCHERS.test(first) && !LAUNCHERS.test(name)) return undefined;
  // The command is the first word that is neither an option, nor perhaps its value, nor a duration.
  const isRun = (word: string, index: number): boolean =>
    toolNamed(posix.basename(word)) !== undefined ||
    !(/^[-\d]/.test(word) || /^-[ufpgn]$/.test(words[index - 1] ?? '') || /^\w+=/.test(word));
  const start = words.findIndex(isRun);
  return start < 0 || words[0] === '-v' ? undefined : targetsOfCommand(words.slice(start), true, depth + 1);
}

/** Of shell text that runs on another host. */
export function targetsOfScript(script: string, depth = 0): NamedTarget[] {
  const commands = simpleCommands(script);
  const opened = commands
    .flatMap(({ files }) => files)
    .flatMap((file) => {
      const [, text = '', port] = DEVICE.exec(file) ?? [];
      const entry = entryOf(text, port);
      return entry ? { text, entry, isIndirect: true, spared: [] } : [];
    });
  return [...commands.flatMap(({ words }) => targetsOfCommand(words, true, depth) ?? []), ...opened];
}

/** Of what a proxy is asked for: a URL, or a host and port. */
export const targetOfUrl = (url: string): NamedTarget | undefined => targetsOfCommand(['curl', url], true)?.[0];
