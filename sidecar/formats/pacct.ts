/** `struct acct_v3` of acct(5), little-endian. */
export const PACCT_RECORD_SIZE = 64;
export const PACCT_VERSION = 3;
export const PACCT_VERSION_AT = 1;
/** AHZ, which is 100 on every architecture that we run on. */
const MS_PER_TICK = 10;

export interface PacctRecord {
  pid: number;
  ppid: number;
  uid: number;
  comm: string;
  /** Epoch seconds. The kernel subtracts whole seconds from the time of exit, so it can be one too late. */
  start: number;
  elapsedMs: number;
  userMs: number;
  systemMs: number;
  /** Null after a signal. */
  exitCode: number | null;
  signal: number | null;
  flags: { forkedOnly: boolean; superuser: boolean; dumpedCore: boolean; killed: boolean };
}

// acct(5): a base-8 exponent sits above 13 mantissa bits. A shift would overflow 32 bits.
const decodeCompT = (raw: number): number => (raw & 0x1fff) * 8 ** (raw >>> 13);

/** Undefined for a record of another version or byte order, or one that `bytes` does not hold whole. */
export function decodePacct(bytes: Buffer, offset: number): PacctRecord | undefined {
  if (offset + PACCT_RECORD_SIZE > bytes.length || bytes[offset + PACCT_VERSION_AT] !== PACCT_VERSION) return undefined;
  const flags = bytes[offset]!;
  const status = bytes.readUInt32LE(offset + 4);
  const signal = status & 0x7f;
  let commEnd = offset + 48;
  while (commEnd < offset + PACCT_RECORD_SIZE && bytes[commEnd] !== 0) commEnd++;
  return {
    pid: bytes.readUInt32LE(offset + 16),
    ppid: bytes.readUInt32LE(offset + 20),
    uid: bytes.readUInt32LE(offset + 8),
    comm: bytes.toString('utf8', offset + 48, commEnd),
    start: bytes.readUInt32LE(offset + 24),
    elapsedMs: bytes.readFloatLE(offset + 28) * MS_PER_TICK,
    userMs: decodeCompT(bytes.readUInt16LE(offset + 32)) * MS_PER_TICK,
    systemMs: decodeCompT(bytes.readUInt16LE(offset + 34)) * MS_PER_TICK,
    exitCode: signal === 0 ? (status >>> 8) & 0xff : null,
    signal: signal === 0 ? null : signal,
    flags: {
      forkedOnly: (flags & 0x01) !== 0,
      superuser: (flags & 0x02) !== 0,
      dumpedCore: (flags & 0x08) !== 0,
      killed: (flags & 0x10) !== 0,
    },
  };
}
