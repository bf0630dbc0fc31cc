import type { Evidence, Session } from '../../evidence/locate.js';
import { endOf, lastOf, startOf } from '../../evidence/session.js';
import type { Redactor } from '../redact/redactor.js';
import { Sorter, timeKey } from './sorter.js';
import { captureRef, commandOf, exitOf } from '../present/summary.js';
import { readAudit } from './audit.js';
import { readFlows } from './flows.js';
import { Problems, readGaps } from './gaps.js';
import { identified, KINDS, type Emit, type Kind, type Row } from './row.js';
import { Scope } from './scope.js';
import type { SocketUse } from './sockets.js';
import { readCalls } from './tool-calls.js';

export interface Activity {
  /** In time order. They can be read once. */
  rows: Iterable<Row>;
  /** From the first row's start to the last one's end, in epoch milliseconds. */
  span: { from: number; to: number };
  /** Gaps that were found but not selected. */
  hiddenGaps: number;
}

export interface Selection {
  kinds?: readonly Kind[];
  accepts?: (row: Row) => boolean;
}

function sessionRow(session: Session, redactor: Redactor): Row {
  return {
    ref: captureRef(session),
    time: startOf(session),
    until: lastOf(session),
    kind: 'session',
    source: session.opening?.kind === 'unrecorded' ? 'audit' : 'terminal',
    ...identified(session.label, 'session-id'),
    text: commandOf(session, redactor),
    exit: exitOf(session),
  };
}

/** Duplicates are kept, so each after the first gets a number. Only rows of one time can share a ref. */
function* withUniqueRefs(rows: Iterable<Row>): Generator<Row> {
  let [previous, copies] = ['', 0];
  for (const row of rows) {
    copies = row.ref === previous ? copies + 1 : 1;
    previous = row.ref;
    yield copies === 1 ? row : { ...row, ref: `${row.ref}.${copies}` };
  }
}

/** Everything that the evidence says was done, from all of its sources. */
export function readActivity(evidence: Evidence, redactor: Redactor, selection: Selection = {}): Activity {
  const { kinds = KINDS, accepts = () => true } = selection;
  const scope = new Scope(evidence);
  const sorter = new Sorter<Row>();
  const activity = { rows: withUniqueRefs(sorter.sorted()), span: { from: Infinity, to: 0 }, hiddenGaps: 0 };

  const emit: Emit = (row) => {
    if (!scope.includes(row)) return;
    if (!kinds.includes(row.kind) || !accepts(row)) {
      if (row.kind === 'gap') activity.hiddenGaps++;
      return;
    }
    const session = scope.find(row.session);
    if (session && row.time > endOf(session) && row.kind !== 'gap' && row.source !== 'mcp') row.late = true;
    else if (session) row.offset = Math.max(0, Math.round(row.time - startOf(session))) / 1000;
    if (row.time > 0) activity.span.from = Math.min(activity.span.from, row.time);
    activity.span.to = Math.max(activity.span.to, row.until ?? row.time);
    // Within one tick of the kernel's clock, serial numbers give the order: a shorter one is smaller.
    const rank = row.kind === 'session' ? 0 : row.ref.length;
    sorter.add(`${timeKey(row.time)} ${`${rank}`.padStart(3, '0')} ${row.ref}`, row);
  };

  const problems = new Problems(scope, redactor, emit);
  const uses = new Sorter<SocketUse>();
  // A pcap can hold a gap too: a cut record.
  const needsPackets = kinds.includes('flow') || kinds.includes('gap');
  for (const session of scope.sessions) emit(sessionRow(session, redactor));
  readGaps(scope, problems);
  readAudit(scope, redactor, problems, emit, (use) => needsPackets && uses.add(timeKey(use.time), use));
  if (needsPackets) readFlows(scope, uses.sorted(), problems, emit);
  for (const run of evidence.runs) readCalls(scope, run, redactor, problems, emit);
  return activity;
}
