import { readChunks, type OnUnreadable } from './chunks.js';
import { EventAssembler, type AuditEvent } from '../../formats/audit/assemble.js';
import { decodeEvent, type DecodedEvent } from '../../formats/audit/decode.js';

/** The kernel's longest record is under 9 kB. */
const MAX_LINE_BYTES = 1024 * 1024;

/** The events in stored logs, which are read as one: an event may start in one file and end in the next. */
export function* readAuditLog(files: string[], onProblem: OnUnreadable): Generator<DecodedEvent> {
  let ready: AuditEvent[] = [];
  const assembler = new EventAssembler((event) => ready.push(event));
  for (const file of files) {
    let number = 0;
    let rest = '';
    const take = (line: string): void => {
      number++;
      if (line !== '' && (line.length >= MAX_LINE_BYTES || !assembler.push(line))) {
        onProblem(file, `line ${number} is not an audit record`);
      }
    };
    for (const chunk of readChunks(file)) {
      const lines = chunk.toString('latin1').split('\n');
      lines[0] = rest.length < MAX_LINE_BYTES ? rest + lines[0] : rest;
      rest = lines.pop()!;
      lines.forEach(take);
      for (const event of ready) yield decodeEvent(event);
      ready = [];
    }
    if (rest !== '') {
      take(rest);
      onProblem(file, `line ${number} has no end, and may be cut short`);
    }
  }
  assembler.flush();
  for (const event of ready) yield decodeEvent(event);
}
