import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clock } from '../../../base/clock.js';
import { messageOf, unlessMissing } from '../../../base/errors.js';
import { FILES } from '../../../evidence/layout.js';
import { coarseClockResolutionUs } from '../../../linux/kernel.js';
import { mark, prepareLogin } from '../../../linux/marker.js';
import { drawLoginUid, isNewLoginUid } from '../../store/identity.js';
import type { Recording } from '../../store/recording.js';
import type { Relayed, Source, SourceContext } from '../source.js';
import { SPOOL } from '../spool/status.js';
import type { Cause } from '../state.js';
import { UNACCOUNTED } from './accounting.js';
import { Pump } from './pump.js';
import { NO_CANARY, SpoolReader, withoutAudit } from './reader.js';
import { Rivals, type Rival } from './rivals.js';
import { KernelState } from './state.js';
import type { KernelListener, KernelView } from './view.js';

/** A seal outwaits an auditd that is paused for 5 s. Its client is released long before. */
const LIMITS_MS = { flush: 6500, doubt: 4500, caughtUp: 1500 };
/** A sidecar that was away for less has seen every other lab that could have come. */
const SHORT_ABSENCE_MS = 10_000;

const TURNED_OFF: Cause = {
  reason: 'no-witness',
  detail: 'APTL_CAPTURE_KERNEL is off, as with --no-witness: turn it on, and start `aptl-capture witness` on this host',
};
const NO_LOGIN_UID: Cause = {
  reason: 'no-login-uid',
  detail: 'the login uid cannot be set: use a kernel with audit, and a rootful engine that no login session started',
};
const UNBOUND: Cause = {
  reason: 'unbound',
  detail: "the wrapper's login uid was not set or not seen, so no record can be tied to this session",
};
const MOVING: Cause = { reason: 'shared-login-uid', detail: 'another lab has this login uid, so this one draws again' };

const STUCK: Cause = {
  reason: MOVING.reason,
  detail:
    'another lab has this login uid, and no new one can be stored: free the state volume, and restart the sidecar',
};

/** What the source asks of the kernel itself. */
export interface Markers {
  /** Returns whether this thread's markers now have that login uid. */
  logIn(loginUid: number): boolean;
  mark(nonce: string): void;
}

const KERNEL: Markers = {
  logIn(loginUid) {
    prepareLogin()(loginUid);
    return Number(unlessMissing(() => readFileSync('/proc/thread-self/loginuid', 'utf8'))) === loginUid;
  },
  mark,
};

/** Audit and accounting, from the witness's spool. */
export class KernelSource implements Source, KernelView {
  readonly states: KernelState[];
  private readonly audit: KernelState;
  private readonly pacct: KernelState;
  private readonly rivals: Rivals;
  private readonly pump = new Pump((isAwaited) => this.reader?.step(isAwaited) ?? false);
  /** Undefined where this lab must read nothing. */
  private reader?: SpoolReader;
  private rollCall?: Promise<void>;

  constructor(
    private readonly context: SourceContext,
    markers = KERNEL,
  ) {
    const coarse = { clock: 'CLOCK_REALTIME_COARSE', resolutionUs: coarseClockResolutionUs() } as const;
    const audit = (this.audit = new KernelState('audit', { domain: 'wall', ...coarse }, context));
    const seconds = { clock: 'CLOCK_REALTIME', resolutionUs: 1_000_000 } as const;
    const pacct = (this.pacct = new KernelState('pacct', { domain: 'wall', ...seconds }, context));
    this.states = [audit, pacct];
    this.rivals = new Rivals(markers.mark, (rival) => this.meet(rival));
    if (!context.settings.kernel) this.halt(TURNED_OFF, TURNED_OFF);
    else if (!markers.logIn(context.volume.identity.loginUid + 1)) this.halt(NO_LOGIN_UID);
    else this.rollCall = this.callRoll((this.reader = new SpoolReader(context, { audit, pacct }, this.rivals)));
  }

  /** Who else on the host gets the lab's audit records. */
  get otherReaders(): string[] | undefined {
    return this.reader?.otherReaders;
  }

  listen(listener: KernelListener): void {
    this.audit.onLoss = () => listener.lost();
    if (this.reader) this.reader.listener = listener;
  }

  async caughtUp(): Promise<boolean> {
    await this.rollCall;
    const { audit } = this;
    if (!this.reader || !audit.presumedOk || audit.isLate) return false;
    const sinceUs = (this.reader.pace.askedUs = clock.monotonicUs());
    await this.pump.until(() => audit.covers(sinceUs) || !audit.presumedOk, LIMITS_MS.caughtUp);
    return audit.ok && audit.covers(sinceUs);
  }

  attach(recording: Recording, relayed?: Relayed): void {
    for (const state of this.states) {
      recording.create(FILES[state.source as 'audit' | 'pacct']);
      state.attached.add(recording);
    }
    if (!relayed || !this.reader) return;
    this.reader.log.claims.expect(relayed.nonce, recording);
    this.reader.log.save();
  }

  /** The wrapper's own reading of its audit session. It is Kali's word, and stands in only for a lost marker. */
  claim(recording: Recording, ses: number): void {
    this.reader?.log.claims.hear(recording, ses);
  }

  detach(recording: Recording): void {
    const { reader, audit, pacct } = this;
    reader?.accounting.detach(recording);
    const whole = { count: 'unknown', fromMs: Date.parse(recording.opening.openedAt) } as const;
    // Where no canary has been settled since it opened, the gap for that already covers all of it.
    const isUnbound = reader && !reader.log.claims.close(recording) && audit.proven.ms >= whole.fromMs;
    if (isUnbound) audit.reportTo(recording, { ...UNBOUND, ...whole });
    // Only an audited call ties a process to its session.
    if (isUnbound || reader?.shortfall) pacct.reportTo(recording, { ...(reader.shortfall ?? UNBOUND), ...whole });
    for (const state of this.states) state.detach(recording);
  }

  async flush(): Promise<void> {
    await this.rollCall;
    const { reader, audit, pacct } = this;
    if (!reader) return;
    const sinceUs = (reader.pace.askedUs = clock.monotonicUs());
    let auditedUs: number | undefined;
    const isDone = (): boolean => {
      if (!audit.covers(sinceUs)) return !audit.givesRecords || audit.doubtedForMs > LIMITS_MS.doubt;
      if (pacct.covers(sinceUs)) return !reader.accounting.awaitsExit((auditedUs ??= reader.log.now.us));
      if (pacct.givesRecords) return pacct.doubtedForMs > LIMITS_MS.doubt;
      return reader.witness.pacct.cause !== undefined || reader.accounting.isLate;
    };
    await this.pump.until(isDone, LIMITS_MS.flush);
    if (!audit.covers(sinceUs)) audit.giveUp(NO_CANARY);
    if (!pacct.covers(sinceUs)) pacct.giveUp(UNACCOUNTED);
  }

  tick(): void {
    if (!this.reader || this.rollCall) return;
    this.rivals.answer();
    this.reader.tick();
    this.pump.start();
  }

  private halt(cause: Cause, forPacct?: Cause): void {
    this.reader = undefined;
    this.audit.fail(cause);
    this.pacct.fail(forPacct ?? withoutAudit(cause));
  }

  /** Before it reads a record, a sidecar asks whether a running lab has its login uid, unless none can have. */
  private async callRoll({ log, witness }: SpoolReader): Promise<void> {
    const { settings, volume } = this.context;
    const isSafe = isNewLoginUid(volume.identity) || clock.wallMs() - (log.resumedFromMs ?? 0) < SHORT_ABSENCE_MS;
    const isTaken = await (!isSafe && witness.audit.epoch && this.rivals.callRoll(join(settings.spool, SPOOL.audit)));
    if (isTaken) await this.move();
    this.rollCall = undefined;
  }

  private meet({ mustMove, sinceMs }: Rival): void {
    const detail = "another lab had this login uid: some of its records may be here, and some of this lab's there";
    this.context.log.warn({ mustMove }, 'another lab has this login uid');
    this.audit.report({ reason: MOVING.reason, count: 'unknown', detail, fromMs: sinceMs });
    this.reader?.log.claims.disownEarlierSessions();
    if (mustMove) void this.move();
  }

  /** With no new login uid on the disk, a restart would only meet the other lab again. */
  private async move(): Promise<void> {
    const { settings, volume, log, restart } = this.context;
    this.halt(MOVING);
    try {
      volume.identity.loginUid = await drawLoginUid(settings.state);
      restart("another lab's use of its login uid");
    } catch (error) {
      log.error({ detail: messageOf(error) }, 'cannot store a new login uid');
      this.halt(STUCK);
    }
  }
}
