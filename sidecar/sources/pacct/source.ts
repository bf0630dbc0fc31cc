import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import { Note } from '../../store/note.js';
import type { Recording } from '../../store/recording.js';
import type { AuditSource, Barrier } from '../audit/source.js';
import { coalesced } from '../coalesced.js';
import type { SourceContext } from '../source.js';
import { endOf, Follower, Position } from '../spool/follower.js';
import { Outbox } from '../spool/outbox.js';
import { SPOOL } from '../spool/status.js';
import { pullUntil } from '../spool/wait.js';
import { SourceState, type Cause } from '../state.js';
import { decodePacct, PACCT_RECORD_SIZE } from './record.js';
import { Ties } from './ties.js';

/** Each check sends canaries through audit too, which a host's own auditd would store: an idle lab sends few. */
const TICKS_BETWEEN_CHECKS = { active: 1, degraded: 5, idle: 50 };
const MARKER_AGE_MS = 3000;

const NO_CANARY: Cause = {
  reason: 'no-canary',
  detail: 'an exit did not reach the spool: the kernel pauses accounting below 2% free disk, so free some',
};

export class PacctSource {
  readonly name = 'pacct';
  readonly state: SourceState;
  readonly flush = coalesced(() => this.check());
  private readonly ties = new Ties();
  private readonly cursor: Note<Position>;
  private readonly follower: Follower;
  private readonly outbox: Outbox;
  private epoch?: string;
  private active = false;
  private ticks = 0;

  constructor(
    context: SourceContext,
    private readonly audit: AuditSource,
  ) {
    const { settings, volume } = context;
    this.state = new SourceState(
      this.name,
      { domain: 'wall', clock: 'CLOCK_REALTIME', resolutionUs: 1_000_000 },
      context,
    );
    const path = join(settings.spool, SPOOL.pacct);
    this.outbox = new Outbox(this.name, volume);
    this.cursor = new Note(join(settings.state, 'pacct-cursor'), Position);
    const { stored } = this.cursor;
    if (stored !== undefined) {
      const detail = 'a process that was running as the sidecar stopped is known again only by its next audited call';
      this.state.lose('sidecar-down', 'unknown', detail, volume.journal.history.last?.atMs);
    }
    this.follower = new Follower(path, stored ?? endOf(path, PACCT_RECORD_SIZE), (reason, detail) => {
      this.state.lose(reason, 'unknown', detail);
      this.ties.clear();
    });
    this.cursor.save(this.follower.position);
    audit.onTie = (...tie) => {
      this.active = true;
      if (!this.ties.add(...tie)) this.state.lose('too-many-processes', 1);
    };
  }

  attach(recording: Recording): void {
    recording.create(FILES.pacct);
    this.state.attached.add(recording);
  }

  detach(recording: Recording): void {
    this.state.detach(recording);
  }

  tick(): void {
    this.active ||= this.state.attached.size > 0 && this.hasUnreadExit();
    const period =
      TICKS_BETWEEN_CHECKS[!this.state.ok || !this.audit.state.ok ? 'degraded' : this.active ? 'active' : 'idle'];
    if (++this.ticks >= period && !this.flush.busy()) void this.flush();
  }

  /** Audit says nothing of a process that a signal ends. */
  private hasUnreadExit(): boolean {
    const bytes = this.follower.peek();
    for (let at = 0; at < bytes.length; at += PACCT_RECORD_SIZE) {
      if (this.ties.has(decodePacct(bytes, at)?.pid ?? -1)) return true;
    }
    return false;
  }

  private async check(): Promise<void> {
    this.ticks = 0;
    const barrier = await this.audit.barrier();
    this.active = false;
    if (!barrier) {
      const detail = `accounting cannot be tied to sessions without audit: ${this.audit.state.status.cause}`;
      return this.state.fail({ reason: 'no-audit', detail });
    }
    const { epoch, cause } = barrier.witness.pacct;
    if (this.epoch !== undefined && this.epoch !== epoch) {
      this.state.interrupted('witness-restarted');
      this.ties.clear();
    }
    this.epoch = epoch;
    if (!cause && (await this.readTo(barrier))) return this.state.prove(barrier.atMs);
    this.state.fail(cause ?? NO_CANARY);
    this.ties.clear();
  }

  /** Stops at the barrier's own record: later ones may be of processes that audit has not told of yet. */
  private readTo({ pid, atMs }: Barrier): Promise<boolean> {
    let arrived = false;
    const consume = (bytes: Buffer): number => {
      let at = 0;
      for (; !arrived && at + PACCT_RECORD_SIZE <= bytes.length; at += PACCT_RECORD_SIZE) {
        const record = decodePacct(bytes, at);
        if (!record) this.state.lose('bad-record', 1, 'the kernel must write accounting records of version 3');
        const ses = record && this.ties.take(record);
        if (ses !== undefined) this.audit.listener?.exited(record!.pid);
        if (ses !== undefined)
          this.outbox.add(this.audit.reader.router.ownerOf(ses), bytes.subarray(at, at + PACCT_RECORD_SIZE));
        arrived = record?.pid === pid && record.start * 1000 > atMs - MARKER_AGE_MS;
      }
      this.outbox.write();
      return at;
    };
    const pull = (): boolean => {
      const advanced = this.follower.pull(consume);
      if (advanced) this.cursor.save(this.follower.position);
      return advanced;
    };
    return pullUntil(pull, () => arrived);
  }
}
