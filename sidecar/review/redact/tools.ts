import { insideQuotes, shellWord, type TextRange } from './ranges.js';

/** How one family of programs takes a secret on its command line. */
interface Tool {
  names: string;
  /** Matches the start of a word. The rest of that word, or else the next word, is the value. */
  flag?: RegExp;
  /** Matches the part of the value that is not secret, such as `user:`. A value without it has no secret. */
  prefix?: RegExp;
  /** Matches the public start of a word that is secret with no flag before it. */
  operand?: RegExp;
  /** Matches a word after the flag that is no secret. */
  except?: RegExp;
  /** Every word up to the next option is a value. */
  list?: boolean;
  /** Whether another program's arguments begin at this word. */
  until?: (word: string, previous: string) => boolean;
}

const IMPACKET =
  'secretsdump|(?:ps|wmi|smb|at|dcom)exec|Get[A-Z]\\w+|get(?:TGT|ST)|(?:mssql|smb)client|lookupsid|rpcdump|samrdump';

const TOOLS: Tool[] = [
  { names: 'sshpass', flag: /^-v?p/, until: (word, previous) => !word.startsWith('-') && !/^-[fdP]$/.test(previous) },
  // After `-p ` mysql expects a database, but a password put there by mistake is still one. It is also a common
  // name for a host or a container, whose `-p` gives ports.
  { names: 'mysql(?:dump|admin|import|show|check)?|mariadb(?:-\\w+)?', flag: /^-p/, except: /^\d{1,5}(?:[,:-]\d+)*$/ },
  { names: 'hydra|medusa', flag: /^-[vVfFIdqu]*p/ },
  { names: 'crackmapexec|cme|netexec|nxc', flag: /^-[pH]/, list: true },
  { names: 'evil-winrm', flag: /^-[pH]/ },
  {
    names:
      'smbmap|enum4linux(?:-ng)?|bloodhound(?:-ce)?-python|bloodyAD|certipy(?:-ad)?|ldapdomaindump|rdesktop|' +
      'mongo(?:sh|dump)?|(?:docker|podman) login',
    flag: /^-p(?!fx$|ort$|assword$)/,
  },
  { names: '7z[az]?|unrar|rar', operand: /^-p/ },
  { names: 'sqlcmd|sqsh|ipmitool|mosquitto_[ps]ub|gobuster|zip|unzip', flag: /^-P/ },
  { names: 'ldap(?:search|add|modify|delete|whoami|passwd)', flag: /^-x?w/ },
  { names: 'redis-cli', flag: /^-a/ },
  { names: 'snmp(?:walk|bulkwalk|get|set|-check)', flag: /^-[cAX]/ },
  { names: 'ssh-keygen', flag: /^-[NP]/ },
  { names: 'openssl', flag: /^-[kK]$/, operand: /^pass:/ },
  { names: '[xw]l?freerdp3?', operand: /^\/(?:p|pth|gp):/ },
  { names: 'curl', flag: /^(?:-[sSkLvifIgG]*[uU]|--(?:proxy-)?user(?:=|$))/, prefix: /^[^:]*:/ },
  { names: 'curl', flag: /^-[sSkLvifIgG]*b/, prefix: /^[^=]*=/ },
  { names: 'nikto', flag: /^-id$/, prefix: /^[^:]*:/ },
  { names: 'lftp', flag: /^-u/, prefix: /^[^,]*,/ },
  {
    names: '(?:pth-)?(?:smbclient|smbget|smbcacls|rpcclient|winexe|wmic|net|samba-tool)',
    flag: /^(?:-N?U|--user(?:name)?(?:=|$))/,
    prefix: /^[^%]*%/,
  },
  { names: `impacket-\\w+|(?:${IMPACKET})\\.py`, operand: /^['"]?(?:[\w.-]*\/)?[\w.$-]+['"]?:(?!\/\/)/ },
];

const NAMES = TOOLS.map(({ names }) => new RegExp(`^(?:${names})$`));
const MENTION = new RegExp(`(?<![\\w.-])(${TOOLS.map(({ names }) => names).join('|')})['"]?(?=[ \\t])`, 'g');
/** A line that ends in a backslash goes on, after the shell's `> ` prompt if it was typed. */
const SPACE = /(?:[ \t]|\\\r?\n(?:> )?|\d?>&\d)*/y;
const WORD = new RegExp(shellWord(';|&'), 'y');

function wordAt(text: string, from: number): TextRange | undefined {
  SPACE.lastIndex = from;
  SPACE.test(text);
  WORD.lastIndex = SPACE.lastIndex;
  return WORD.test(text) ? [SPACE.lastIndex, WORD.lastIndex] : undefined;
}

/** The secret in a value, after the public part that `prefix` matches. */
function secretIn(text: string, value: TextRange, prefix?: RegExp): TextRange[] {
  const [start, end] = insideQuotes(text, value);
  const skipped = prefix ? prefix.exec(text.slice(start, end))?.[0].length : 0;
  return skipped === undefined ? [] : [insideQuotes(text, [start + skipped, end])];
}

/** Reads one command's arguments from `from`. Only a secret is read past `limit`, which keeps the time linear. */
function readArguments(tool: Tool, text: string, from: number, limit: number, spans: TextRange[]): number {
  const window = text.slice(0, limit);
  let at = from;
  let previous = '';
  let expecting = false;
  for (let span; at < limit && (span = wordAt(expecting ? text : window, at));) {
    const word = text.slice(...span);
    const flag = tool.flag?.exec(word)?.[0];
    if (expecting && !(word.startsWith('-') && (word.length <= 2 || word[1] === '-' || tool.list))) {
      if (!tool.except?.test(word)) spans.push(...secretIn(text, span, tool.prefix));
      expecting = tool.list ?? false;
    } else if (flag === word) expecting = true;
    else if (flag !== undefined || tool.operand?.test(word)) {
      span = wordAt(text, at) ?? span;
      const value: TextRange = [span[0] + (flag?.length ?? 0), span[1]];
      spans.push(...secretIn(text, value, flag ? tool.prefix : tool.operand));
      expecting = false;
    } else if (tool.until?.(word, previous)) break;
    else expecting = false;
    previous = word;
    at = span[1];
  }
  return at;
}

/** Secrets that only the program's name reveals: `-p` is a password to hydra, and a port to nmap. */
export function toolSecrets(text: string): TextRange[] {
  const mentions = TOOLS.map((): number[] => []);
  for (const match of text.matchAll(MENTION)) {
    NAMES.forEach((name, index) => name.test(match[1]!) && mentions[index]!.push(match.index + match[0].length));
  }
  const spans: TextRange[] = [];
  mentions.forEach((ends, tool) => {
    let read = 0;
    ends.forEach((end, index) => {
      if (end >= read) read = readArguments(TOOLS[tool]!, text, end, ends[index + 1] ?? text.length, spans);
    });
  });
  return spans;
}
