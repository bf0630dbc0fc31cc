// How Kali's network tools are told their targets.
import { SSH_VALUED } from '../../../formats/ssh-options.js';

export interface Tool {
  /** The letters of the short options that take a value. */
  valued?: string;
  /** The options whose value is a target. */
  targets?: RegExp;
  /** With one of these it contacts none of its operands. */
  idle?: RegExp;
  /** With one of these, a proxy contacts the targets. */
  proxy?: RegExp;
  /** These send what is meant for one host to another. */
  redirects?: RegExp;
  /** An operand of `copies` is a host even with no colon. */
  isColonOptional?: boolean;
  /**
   * Which operands are targets. `hosts`: each. `urls`: each, and a path may follow. `host-port`: the first, and the
   * second is its port. `copies`: those with a colon. `marked`: those written as URLs, shares or `USER@HOST`.
   * `addresses`: those, and addresses. `servers`: `@HOST`. `ssh`: the first, and the rest is a command.
   */
  operands: 'hosts' | 'urls' | 'host-port' | 'copies' | 'marked' | 'addresses' | 'servers' | 'socat' | 'ssh' | 'none';
}

const SSH: Tool = { operands: 'ssh', valued: SSH_VALUED, idle: /^-[GVQO]$/ };

const TOOLS: Record<string, Tool> = {
  nmap: { operands: 'hosts', valued: 'peSDgbM', idle: /^(?:-sL|-V|-h|--iflist|--script-help)$/ },
  'masscan naabu': {
    operands: 'addresses',
    valued: 'peS',
    targets: /^(?:--range|-host)$/,
    idle: /^--(?:echo|offline)$/,
  },
  rustscan: { operands: 'marked', targets: /^(?:-a|--addresses)$/ },
  'ping ping4 ping6': { operands: 'hosts', valued: 'ceFiIlmMNpQsStTwW' },
  fping: { operands: 'hosts', valued: 'bBcCfHiIOpQrStx' },
  'arping nping arp-scan nbtscan tracepath mtr': { operands: 'addresses', valued: 'aIisS' },
  hping3: { operands: 'addresses', valued: 'aIis' },
  'traceroute traceroute6': { operands: 'addresses', valued: 'is' },
  'nc ncat netcat nc.openbsd nc.traditional': {
    ...{ operands: 'host-port', valued: 'ceGgIiMmOoPpqsTVWwXx' },
    ...{ idle: /^(?:-[a-z46]*[lU][a-z]*\d*|--listen|--unixsock)$/, proxy: /^(?:-x|--proxy)$/ },
  },
  telnet: { operands: 'host-port', valued: 'belnPSX' },
  ftp: { operands: 'host-port', valued: 'bNoPqrsTx' },
  'socat socat1': { operands: 'socat' },
  curl: {
    ...{ operands: 'urls', valued: 'AbcCdDeEFHKmoPQrtTuUwxXyYz', targets: /^--url$/ },
    ...{ idle: /^--(?:abstract-)?unix-socket$/, proxy: /^(?:-x|--proxy|--socks[45][ah]?.*)$/ },
    redirects: /^--(?:connect-to|resolve)$/,
  },
  wget: { operands: 'urls', valued: 'aABDeiIloOPQRtTUwX' },
  ssh: SSH,
  autossh: { ...SSH, valued: `${SSH.valued}M` },
  scp: { operands: 'copies', valued: 'cDFiJloPSX' },
  sftp: { operands: 'copies', valued: 'BbcDFiJloPRSsX', isColonOptional: true },
  rsync: { operands: 'copies', valued: 'efBMT' },
  'dig kdig': { operands: 'servers' },
  'hydra medusa ncrack': { operands: 'addresses', valued: 'lLpPCMmoestuUw', targets: /^-h$/ },
  'nxc netexec crackmapexec rpcclient snmpwalk snmpget onesixtyone sslscan whatweb': {
    operands: 'addresses',
    valued: 'cdHMopuUxX',
  },
  showmount: { operands: 'addresses' },
  'enum4linux enum4linux-ng': { operands: 'addresses', valued: 'Hpu' },
  'smbclient impacket': { operands: 'marked', valued: 'cUW', targets: /^(?:-L|-I|-dc-ip|-target-ip)$/ },
  'sqlmap gobuster ffuf feroxbuster dirsearch wpscan nuclei': {
    ...{ operands: 'none', targets: /^(?:-u|--url|-target)$/ },
    proxy: /^(?:-x|--?proxy)$/,
  },
  'nikto redis-cli': { operands: 'none', targets: /^(?:-h|--?host|-url)$/ },
  'mysql mariadb': { operands: 'none', valued: 'DehPpSu', targets: /^(?:-h|--host)$/ },
  psql: { operands: 'none', valued: 'cdFfhLoPpRTUv', targets: /^(?:-h|--host)$/ },
  'smbmap ldapsearch': { operands: 'none', targets: /^-H$/ },
  'evil-winrm': { operands: 'none', targets: /^(?:-i|--ip)$/ },
  openssl: { operands: 'none', targets: /^-connect$/, proxy: /^-proxy$/ },
};

const BY_NAME = new Map(
  Object.entries(TOOLS).flatMap(([names, tool]) => names.split(' ').map((name) => [name, tool] as const)),
);

export const toolNamed = (name: string): Tool | undefined =>
  BY_NAME.get(name.startsWith('impacket-') ? 'impacket' : name.replace(/\.(?:py|pl|rb|exe)$/, ''));

/** Long options whose value can look like a target, and is none. nmap's `-oN` and `-iL` are of this kind too. */
export const NO_TARGET =
  /^-(?:o[NXSGA]|i[LR])$|^--?[\w-]*(?:exclude|source|src|spoof|adapter|router|interface|bind|local|lhost|listen|refer|header|data|json|form|cookie|agent|user|pass|out|file|log|args|base|domain|dns|proxy|socks|write)/;

/** Each runs the command that follows it through a proxy. */
export const PROXIES = /^(?:proxychains\d?|torsocks|torify|tsocks)$/;
/** Each runs the command that follows it. */
export const LAUNCHERS =
  /^(?:sudo|doas|env|nohup|setsid|nice|timeout|time|watch|stdbuf|exec|command|sshpass|busybox|do|then|else|if|while|until|[!{]|\w+=.*)$/s;
export const INTERPRETERS = /^(?:python[\d.]*|perl|ruby[\d.]*)$/;
