export const formatIPv4 = (bytes: Buffer, at: number): string =>
  `${bytes[at]}.${bytes[at + 1]}.${bytes[at + 2]}.${bytes[at + 3]}`;

/** RFC 5952 text. A dual-stack socket's mapped address comes out as IPv4, which is what its packets carry. */
export function formatIPv6(bytes: Buffer, at: number): string {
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
