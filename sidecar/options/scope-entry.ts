// One entry of a scope: the forms that nmap takes for a target, and those that people paste.
import { isIP, isIPv4 } from 'node:net';
import { domainToASCII } from 'node:url';
import { parseHost } from './hosts.js';
import { refuse } from './parser.js';
import { parsePorts, type PortRange } from './ports.js';

type OctetRange = [low: number, high: number];

/** Both ends are inside it. With `octets`, it holds only the addresses between them that have such octets. */
export interface Addresses {
  low: bigint;
  high: bigint;
  octets?: OctetRange[][];
}

/** In lower case and ASCII, and perhaps after `*.`. With `prefix`, it stands for the network around its address. */
export interface Name {
  name: string;
  prefix?: number;
}

export type ScopeEntry = (Addresses | Name) & { ports?: PortRange[]; isExcluded?: boolean };

/** IPv4 is numbered after all of IPv6, so that `::/0` holds none of it. */
const FIRST_IPV4 = 1n << 128n;
export const MAX_NAME_CHARACTERS = 253;
const URL_PARTS = /^[a-z][a-z\d+.-]*:\/\/(?:[^/?#]*@)?([^/?#]*)/;
const ENDPOINT = /^([^:/]*)(?:\/([^:]*))?(?::([^:/]+))?$/;
const ADDRESS_RANGE = /^([\d.]+|[\da-f:]+)-([\d.]+|[\da-f:]+)(?::([\d,-]+))?$/;
const OCTETS = /^[\d*,-]+(?:\.[\d*,-]+)+$/;

const refuseEntry = (text: string, complaint: string): never => refuse('BAD_HOST', text, complaint);
const fromOctets = (octets: number[]): bigint => FIRST_IPV4 + BigInt(octets.reduce((sum, octet) => sum * 256 + octet));

/** Of the latest addresses. A run contacts few, again and again. */
const numbers = new Map<string, bigint>();
const MAX_REMEMBERED = 4096;

/** `address` is spelled as the product prints it. */
export function numberOf(address: string): bigint {
  let number = numbers.get(address);
  if (number !== undefined) return number;
  if (numbers.size >= MAX_REMEMBERED) numbers.clear();
  numbers.set(address, (number = readNumber(address)));
  return number;
}

function readNumber(address: string): bigint {
  if (!address.includes(':')) return fromOctets(address.split('.').map(Number));
  const [head = [], tail = []] = address.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill(''), ...tail];
  return BigInt(`0x${groups.map((group) => group.padStart(4, '0')).join('')}`);
}

export function networkOf(address: string, prefix = Infinity): Addresses {
  const hostBits = BigInt(Math.max(0, (address.includes(':') ? 128 : 32) - prefix));
  const low = (numberOf(address) >> hostBits) << hostBits;
  return { low, high: low + (1n << hostBits) - 1n };
}

export function holds({ low, high, octets }: Addresses, address: bigint): boolean {
  if (address < low || address > high) return false;
  return (
    !octets ||
    octets.every((ranges, index) => {
      const octet = Number((address >> BigInt(24 - 8 * index)) & 255n);
      return ranges.some(([from, to]) => from <= octet && octet <= to);
    })
  );
}

function readPrefix(text: string, mask: string, longest: number): number {
  if (/^\d+$/.test(mask) && Number(mask) <= longest) return Number(mask);
  return refuseEntry(text, `has no valid prefix length: give one from 0 to ${longest}`);
}

/** As in nmap, `*` is every number, and a range that lacks an end runs from 0 or to 255. */
function readOctetRange(text: string, range: string): OctetRange {
  const [, from, to = from] = /^(\d*)(?:-(\d*))?$/.exec(range === '*' ? '-' : range) ?? [];
  const [low, high] = [Number(from || 0), Number(to || 255)];
  if (range && from !== undefined && low <= high && high <= 255) return [low, high];
  return refuseEntry(text, 'has a bad range: give numbers up to 255, the lower first, as in 10.0.0.1-20');
}

function readOctets(text: string, host: string, mask = '32'): Addresses {
  const parts = host.split('.');
  if (parts.length !== 4) refuseEntry(text, 'is not a whole address: give four numbers or ranges, as in 10.0.1-3.*');
  const prefix = readPrefix(text, mask, 32);
  const octets = parts.map((part, index) => {
    const free = 255 >> Math.min(8, Math.max(0, prefix - 8 * index));
    const ranges = [...new Set(part.split(','))].map((range) => readOctetRange(text, range));
    return ranges.map(([low, high]): OctetRange => [low & ~free, high | free]);
  });
  const low = fromOctets(octets.map((ranges) => Math.min(...ranges.flat())));
  return { low, high: fromOctets(octets.map((ranges) => Math.max(...ranges.flat()))), octets };
}

function readAddressRange(text: string, ends: string[]): Addresses {
  const [low, high] = ends.map((end) => (readHost(end) as Addresses).low) as [bigint, bigint];
  return low <= high ? { low, high } : refuseEntry(text, `runs backwards: write ${ends[1]}-${ends[0]}`);
}

function readHost(text: string): ScopeEntry {
  const host = parseHost(text);
  const ports = host.ports && { ports: host.ports };
  if (host.kind === 'name') return { name: host.name, ...ports };
  return { ...networkOf(host.address, host.kind === 'network' ? host.prefix : undefined), ...ports };
}

function readName(text: string, host: string, mask: string | undefined): ScopeEntry {
  const wildcard = host.startsWith('*.') ? '*.' : '';
  const given = host.slice(wildcard.length);
  const ascii = /^[ -~]*$/.test(given) ? given : domainToASCII(given);
  if (!/^[\w.-]+$/.test(ascii) || ascii.length > MAX_NAME_CHARACTERS + 1)
    refuseEntry(text, 'is not a host: give an address, a network such as 10.0.0.0/24, a name, or *.NAME');
  if (/^\d+\.\d+\.\d+\./.test(ascii) && ascii.split('.').length === 4)
    refuseEntry(text, 'is not a whole address: give four numbers up to 255, or a network such as 10.0.0.0/24');
  const entry = readHost(ascii);
  if (!('name' in entry)) return refuseEntry(text, 'is not a name: write a range of addresses as in 10.0.0.*');
  return { name: wildcard + entry.name, ...(mask !== undefined && { prefix: readPrefix(text, mask, 128) }) };
}

/** An entry without its `!`. Of a URL, only the host and a port that it spells count. */
export function parseScopeEntry(text: string): ScopeEntry {
  const lower = text.toLowerCase().replaceAll('–', '-');
  const plain = URL_PARTS.exec(lower)?.[1] ?? lower;
  const withPorts = (entry: ScopeEntry, list?: string): ScopeEntry =>
    list === undefined ? entry : { ...entry, ports: parsePorts(list) };
  // nmap reads `-10.0.0.5` as 0-10.0.0.5, and people mean it as an exclusion.
  if (plain.startsWith('-')) refuseEntry(text, 'is ambiguous: start an exclusion with !, and a range with its number');
  const [, first = '', last = '', rangePorts] = ADDRESS_RANGE.exec(plain) ?? [];
  if (isIP(first) && isIP(first) === isIP(last)) return withPorts(readAddressRange(text, [first, last]), rangePorts);
  const [, host, mask, ports] = ENDPOINT.exec(plain) ?? [];
  if (host === undefined || isIPv4(host) || /^(?:[\d.]+|0x[\da-f]+)$/.test(host)) return readHost(plain);
  return withPorts(OCTETS.test(host) ? readOctets(text, host, mask) : readName(text, host, mask), ports);
}
