/** What a socket is bound to in order to take any address. */
export const ANY_ADDRESS = ['0.0.0.0', '::'];

/** Packets and calls name few addresses many times. The same string again needs neither making nor hashing. */
const MAX_REMEMBERED = 4096;
const rememberedIPv4 = new Map<number, string>();
const rememberedIPv6 = new Map<string, string>();

function remember<Key>(texts: Map<Key, string>, key: Key, text: string): string {
  if (texts.size >= MAX_REMEMBERED) texts.clear();
  texts.set(key, text);
  return text;
}

export function formatIPv4(bytes: Buffer, at: number): string {
  const key = (bytes[at]! << 24) | (bytes[at + 1]! << 16) | (bytes[at + 2]! << 8) | bytes[at + 3]!;
  return (
    rememberedIPv4.get(key) ??
    remember(rememberedIPv4, key, [bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]].join('.'))
  );
}

/** RFC 5952 text. A dual-stack socket's mapped address comes out as IPv4, which is what its packets carry. */
export function formatIPv6(bytes: Buffer, at: number): string {
  const key = bytes.toString('latin1', at, at + 16);
  return rememberedIPv6.get(key) ?? remember(rememberedIPv6, key, spellIPv6(bytes, at));
}

function spellIPv6(bytes: Buffer, at: number): string {
  const groups: string[] = [];
  for (let offset = 0; offset < 16; offset += 2) groups.push(bytes.readUInt16BE(at + offset).toString(16));
  const full = groups.join(':');
  if (full.startsWith('0:0:0:0:0:ffff:')) return formatIPv4(bytes, at + 12);
  let longest = { start: 0, length: 1 };
  for (let index = 0, length = 0; index < groups.length; index++) {
    length = groups[index] === '0' ? length + 1 : 0;
    if (length > longest.length) longest = { start: index + 1 - length, length };
  }
  if (longest.length === 1) return full;
  return `${groups.slice(0, longest.start).join(':')}::${groups.slice(longest.start + longest.length).join(':')}`;
}
