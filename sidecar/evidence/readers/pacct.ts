import {
  decodePacct,
  PACCT_RECORD_SIZE,
  PACCT_VERSION,
  PACCT_VERSION_AT,
  type PacctRecord,
} from '../../formats/pacct.js';
import type { Cursor, Position } from './cursor.js';
import { SegmentReader, type SegmentRecords } from './segments.js';

export type StoredPacctRecord = PacctRecord & { at: Position };

export class PacctReader extends SegmentReader<StoredPacctRecord> {
  protected open(cursor: Cursor): SegmentRecords<StoredPacctRecord> {
    return { next: () => this.#next(cursor), end: () => this.#end(cursor) };
  }

  #next(cursor: Cursor): StoredPacctRecord | undefined {
    for (let bytes; (bytes = cursor.take(PACCT_RECORD_SIZE));) {
      const record = decodePacct(bytes, 0);
      const offset = cursor.offset - PACCT_RECORD_SIZE;
      if (record) return Object.assign(record, { at: { file: cursor.path, offset } });
      const number = cursor.offset / PACCT_RECORD_SIZE;
      this.onUnreadable(
        cursor.path,
        `record ${number} has version ${bytes[PACCT_VERSION_AT]}, and only version ${PACCT_VERSION} is read`,
      );
    }
    return undefined;
  }

  #end({ path, offset, waiting }: Cursor): void {
    if (waiting > 0) this.onUnreadable(path, `${waiting} stray bytes follow record ${offset / PACCT_RECORD_SIZE}`);
  }
}
