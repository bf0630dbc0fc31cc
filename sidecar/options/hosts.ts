import { isIPv4, isIPv6 } from 'node:net';
import { formatIPv6 } from '../formats/address.js';
import { refuse, tidy } from './parser.js';
import { parsePorts, PORT_RANGE, type PortRange } from './ports.js';
import { splitList } from './words.js';

/** `address` is spelled as the product prints it. `family` is as `net.BlockList` takes it. */
type Address = { address: string; family: 'ipv4' | 'ipv6' };

/** A name is in lower case, with no final dot, and is the caller's to resolve. An endpoint also has `ports`. */
export type Host = (
  ({ kind: 'address' } & Address) | ({ kind: 'network'; prefix: number } & Address) | { kind: 'name'; name: string }
) & { ports?: PortRange[] };

const IPV6_ENDPOINT = /^\[([^\]]*)\](\/[^:]*)?(?::(.+))?$/;
const OTHER_ENDPOINT = /^([^:/]*)(\/[^:]*)?(?::([^:/]+))?$/;
const BARE_IPV6 = /^([^/]*)(\/.*)?$/;
const NAME = /^[a-z0-9_][\w-]*(\.[\w-]+)*\.?$/;
/** What C's `inet_aton` reads as an address, so no host has such a name. */
const NUMERIC = /^(0x[\da-f]+|\d+)(\.(0x[\da-f]+|\d+))*\.?$/;
const MAPPED_PREFIX_BITS = 96;

const refuseHost = (text: string, complaint: string): never => refuse('BAD_HOST', text, complaint);

/** The URL standard reads every spelling of an address, and writes one. */
const urlHost = (host: string): string => (URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : '');

function readIPv6(host: string): Address {
  const halves = urlHost(`[${host.replace(/%.*/, '')}]`).slice(1, -1);
  const [head = [], tail = []] = halves.split('::').map((half) => half.split(':').filter(Boolean));
  const bytes = Buffer.alloc(16);
  head.forEach((group, index) => bytes.writeUInt16BE(parseInt(group, 16), 2 * index));
  tail.forEach((group, index) => bytes.writeUInt16BE(parseInt(group, 16), 16 - 2 * (tail.length - index)));
  const address = formatIPv6(bytes, 0);
  return { address, family: isIPv4(address) ? 'ipv4' : 'ipv6' };
}

function readIPv4(text: string, host: string): Address {
  const numbers = host.split('.').filter(Boolean);
  if (numbers.some((number) => /^0\d/.test(number) && Number(number) > 7)) {
    refuseHost(text, 'is ambiguous, as some tools read a number with a leading 0 as octal: leave those zeros out');
  }
  const address = urlHost(host);
  // `10.0.0` is more likely half an address than 10.0.0.0, and `22` a port.
  const isWhole = numbers.length === 4 || (numbers.length === 1 && !address.startsWith('0.'));
  if (address && isWhole) return { address, family: 'ipv4' };
  return refuseHost(text, 'is not a whole address: give four numbers up to 255, or a network such as 10.0.0.0/24');
}

/** The length of a network's prefix, from `24` or `255.255.255.0`. */
function readPrefix(text: string, mask: string, skippedBits: number, longest: number): number {
  const bits = isIPv4(mask) && mask.split('.').map((byte) => Number(byte).toString(2).padStart(8, '0'));
  const length = bits ? /^(1*)0*$/.exec(bits.join(''))?.[1]?.length : Number(/^\d+$/.exec(mask)?.[0]) - skippedBits;
  if (length !== undefined && length >= 0 && length <= longest) return length;
  return refuseHost(text, `has no valid prefix length: give one from ${skippedBits} to ${skippedBits + longest}`);
}

/** An address, a network, a name, or any of them with ports: `10.0.0.2:22,80`, `[fd00::20]:1-1000`. */
export function parseHost(text: string): Host {
  const lower = tidy(text).toLowerCase();
  const [, host = '', mask, portList] =
    IPV6_ENDPOINT.exec(lower) ?? OTHER_ENDPOINT.exec(lower) ?? BARE_IPV6.exec(lower) ?? [];
  const found = isIPv6(host) ? readIPv6(host) : NUMERIC.test(host) ? readIPv4(text, host) : undefined;
  if (!found && (mask !== undefined || !NAME.test(host))) {
    refuseHost(text, 'is not a host: give an address, a name, or a network such as 10.0.0.0/24');
  }
  const ports = portList === undefined ? {} : { ports: parsePorts(portList) };
  if (!found) return { kind: 'name', name: host.replace(/\.$/, ''), ...ports };
  if (mask === undefined) return { kind: 'address', ...found, ...ports };
  const skippedBits = found.family === 'ipv4' && isIPv6(host) ? MAPPED_PREFIX_BITS : 0;
  const prefix = readPrefix(text, mask.slice(1), skippedBits, found.family === 'ipv4' ? 32 : 128);
  return { kind: 'network', ...found, prefix, ...ports };
}

/** A list of hosts. In `10.0.0.2:22,80, 10.0.0.3`, as the timeline prints it, 80 is a port of the first. */
export function parseHosts(text: string): Host[] {
  const hosts: Host[] = [];
  for (const item of splitList(text)) {
    const ports = hosts.at(-1)?.ports;
    if (ports && PORT_RANGE.test(item)) ports.push(...parsePorts(item));
    else hosts.push(parseHost(item));
  }
  return hosts;
}
