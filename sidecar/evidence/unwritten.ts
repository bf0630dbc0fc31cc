// Finds blocks that a power cut left unwritten where no hash can: by zeros that the file's own format does not allow.
import { basename } from 'node:path';
import { PACCT_RECORD_SIZE, PACCT_VERSION_AT } from '../formats/pacct.js';
import { endOf, FILE_HEADER_BYTES, RECORD_HEADER_BYTES } from '../formats/packets/pcap.js';
import { Cursor } from './readers/cursor.js';

function inText(cursor: Cursor): number | undefined {
  for (;;) {
    const [start, line] = [cursor.offset, cursor.line()];
    if ((line ?? cursor.rest()).includes('\0')) return start;
    if (line === undefined) return undefined;
  }
}

function inPacct(cursor: Cursor): number | undefined {
  for (let record; (record = cursor.take(PACCT_RECORD_SIZE));) {
    if (record[PACCT_VERSION_AT] === 0) return cursor.offset - PACCT_RECORD_SIZE;
  }
  return undefined;
}

/** No packet is empty. The zeros may have begun within the packet before. */
function inPcap(cursor: Cursor): number | undefined {
  if (cursor.offset === 0 && cursor.take(FILE_HEADER_BYTES)?.[0] === 0) return 0;
  for (let sound = cursor.offset, header; (header = cursor.take(RECORD_HEADER_BYTES));) {
    const [start, length] = [cursor.offset - RECORD_HEADER_BYTES, endOf(header, 0) - RECORD_HEADER_BYTES];
    if (length === 0) return sound;
    const packet = cursor.take(length);
    if (!packet) break;
    sound = packet.at(-1) === 0 ? start : cursor.offset;
  }
  return undefined;
}

/** The start of the first record from `offset` on that was not written. A typescript may hold any bytes, so it has none. */
export function firstUnwritten(path: string, offset: number): number | undefined {
  const [name, cursor] = [basename(path), new Cursor(path, offset)];
  if (name.includes('.pcap')) return inPcap(cursor);
  if (name.startsWith('pacct')) return inPacct(cursor);
  return /^(timing|marks|audit.*\.log)$/.test(name) ? inText(cursor) : undefined;
}
