import type { AuditRecord } from './assemble.js';
import { rawEnd } from './fields.js';
import { decodeText, digitsAt } from './values.js';

interface SplitArgument {
  /** In characters as they were logged, so two for each byte of a hex value. */
  length: number;
  pieces: Map<number, string>;
}

function join({ length, pieces }: SplitArgument): [text: string, whole: boolean] {
  const ordered = [...pieces].sort(([a], [b]) => a - b).map(([, piece]) => piece);
  const quoted = ordered[0]?.[0] === '"';
  const raw = ordered.map((piece) => (quoted ? piece.slice(1, -1) : piece)).join('');
  // A character can straddle two pieces, so they are joined before they are decoded.
  return [quoted ? raw : Buffer.from(raw, 'hex').toString(), raw.length === length];
}

/** The arguments in an event's EXECVE records. A long one is logged as `aN_len`, then `aN[0]`, `aN[1]`... */
export function decodeArgv(records: AuditRecord[]): { argv: string[]; whole: boolean } {
  const argv: string[] = [];
  let argc = NaN;
  let whole = true;
  let next = 0;
  let split: SplitArgument | undefined;
  const endSplit = (): void => {
    if (!split) return;
    const [text, complete] = join(split);
    argv.push(text);
    whole &&= complete;
    split = undefined;
  };

  for (const record of records) {
    const { line } = record;
    const limit = rawEnd(record);
    for (let start = record.fieldsAt + 1, end; start < limit; start = end + 1) {
      end = line.indexOf(' ', start);
      if (end < 0 || end > limit) end = limit;
      if (end === start) continue;
      const equals = line.indexOf('=', start);
      if (equals < 0 || equals > end) {
        whole = false;
        break;
      }
      const value = line.slice(equals + 1, end);
      if (line.startsWith('argc=', start)) {
        argc = Number(value);
        continue;
      }
      const index = digitsAt(line, start + 1, 10);
      if (index !== next - 1) endSplit();
      next = index + 1;
      if (line.endsWith('_len', equals)) split = { length: Number(value), pieces: new Map() };
      else if (line[equals - 1] === ']') {
        split ??= { length: NaN, pieces: new Map() };
        split.pieces.set(digitsAt(line, line.indexOf('[', start) + 1, 10), value);
      } else {
        const text = decodeText(value);
        if (text === undefined) whole = false;
        else argv.push(text);
      }
    }
  }
  endSplit();
  return { argv, whole: whole && argv.length === argc };
}
