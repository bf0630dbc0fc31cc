import { join } from 'node:path';
import * as z from 'zod';
import { Note } from '../../store/note.js';
import type { Owner, SourceContext } from '../source.js';
import { endOf, Follower, Position, wholeLines } from '../spool/follower.js';
import { Outbox } from '../spool/outbox.js';
import { SPOOL } from '../spool/status.js';
import type { SourceState } from '../state.js';
import { EventAssembler, type AuditEvent } from './assemble.js';
import { recordOf } from './fields.js';
import { Router, type RouterEvents } from './router.js';

/** What the witness last reported, from which a change is a loss. */
const Seen = z.object({ bootId: z.string(), epoch: z.string(), lost: z.number().optional() });
export type Seen = z.infer<typeof Seen>;
/** `carried` holds the lines before `position` that are in no file yet. */
const Cursor = z.object({ position: Position, carried: z.array(z.string()), seen: Seen.optional() });

/** Reads the spool's audit log into the evidence, each event once, from a cursor that outlives the process. */
export class AuditReader {
  readonly router: Router;
  seen?: Seen;
  private readonly assembler = new EventAssembler((event) => this.router.route(event));
  private readonly cursor: Note<z.infer<typeof Cursor>>;
  private readonly follower: Follower;
  private readonly outbox: Outbox;
  private stale = new Set<AuditEvent>();

  constructor(
    private readonly context: SourceContext,
    state: SourceState,
    events: Omit<RouterEvents, 'store'>,
  ) {
    const { settings, volume } = context;
    const path = join(settings.spool, SPOOL.audit);
    this.outbox = new Outbox('audit', volume);
    const store = (owner: Owner, { records }: AuditEvent): void => {
      for (const { line } of records) this.outbox.add(owner, Buffer.from(`${line}\n`, 'latin1'));
    };
    this.router = new Router(volume.identity.loginUid, context, { ...events, store });
    this.cursor = new Note(join(settings.state, 'audit-cursor'), Cursor);
    const { stored } = this.cursor;
    if (stored === null) state.lose('cursor-lost', 'unknown', 'the place in the spool could not be read back');
    this.follower = new Follower(path, stored?.position ?? endOf(path), (reason, detail) =>
      state.lose(reason, 'unknown', detail),
    );
    this.seen = stored?.seen;
    for (const line of stored?.carried ?? []) this.assembler.push(line);
    this.save();
  }

  /** Returns false when there is nothing more to read for now. */
  pull(): boolean {
    const advanced = this.follower.pull((bytes) => {
      if (this.context.isBehind()) return 'later';
      const length = wholeLines(bytes);
      if (length > 0) for (const line of bytes.toString('latin1', 0, length - 1).split('\n')) this.assembler.push(line);
      return length;
    });
    if (advanced) this.save();
    return advanced;
  }

  /** After a barrier: an event with no system call in it has no closing record to wait for. LOGIN may still get one. */
  settle(): void {
    this.assembler.flush((event) => event.records[0]!.type !== 'LOGIN' && !recordOf(event, 'SYSCALL'));
    this.save();
  }

  /** Gives up on the events that were already unfinished at the last sweep. */
  sweep(): void {
    this.assembler.flush((event) => this.stale.has(event));
    this.stale = new Set(this.assembler.unfinished);
    this.router.sweep();
    this.save();
  }

  save(): void {
    this.outbox.write();
    const carried = [...this.router.held, ...this.assembler.unfinished].flatMap(({ records }) =>
      records.map(({ line }) => line),
    );
    this.cursor.save({ position: this.follower.position, carried, seen: this.seen });
  }
}
