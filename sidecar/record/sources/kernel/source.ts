import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clock } from '../../../base/clock.js';
import { messageOf, unlessMissing } from '../../../base/errors.js';
import { FILES } from '../../../evidence/layout.js';
import { inFirstNamespace } from '../../../linux/host.js';
import { coarseClockResolutionUs } from '../../../linux/kernel.js';
import { mark, prepareLogin } from '../../../linux/marker.js';
import { drawLoginUid, isNewLoginUid } from '../../store/identity.js';
import type { Recording } from '../../store/recording.js';
import type { Relayed, Source, SourceContext } from '../source.js';
import { SPOOL } from '../spool/status.js';
import type { Cause } from '../state.js';
import { UNACCOUNTED } from './accounting.js';
import { ReadLoop } from './read-loop.js';
import { NO_MARKER, SpoolReader, withoutAudit } from './reader.js';
import { UidConflicts, type UidConflict } from './uid-conflicts.js';
import { KernelState } from './state.js';
import type { KernelListener, KernelView } from './view.js';

/** A seal waits long enough for an auditd that is paused for 5 s. Its client is released long before. */
const LIMITS_MS = { flush: 6500, delay: 4500, caughtUp: 1500 };
/** After a shorter absence, the sidecar does not ask whether another lab has its login uid. */
const SHORT_ABSENCE_MS = 10_000;

const TURNED_OFF: Cause = {
  reason: 'no-witness',
  detail: 'APTL_CAPTURE_KERNEL is off, as with --no-witness: turn it on, and start `aptl-capture witness` on this host',
};
const NO_LOGIN_UID: Cause = {
  reason: 'no-login-uid',
  detail: 'the login uid cannot be set: use a kernel with audit, and a rootful engine that no login session started',
};
const ROOTLESS: Cause = {
  reason: 'rootless',
  detail: 'the login uid cannot be set in a user namespace: use a rootful engine without userns-remap',
};
const UNBOUND: Cause = {
  reason: 'unbound',
  detail: "the wrapper's login uid was not set or not seen, so no record can be tied to this session",
};
const REDRAWING: Cause = {
  reason: 'shared-login-uid',
  detail: 'another lab has this login uid, so this one draws again',
};

const CANNOT_REDRAW: Cause = {
  reason: REDRAWING.reason,
  detail:
    'another lab has this login uid, and no new one can be stored: free the state volume, and restart the sidecar',
};

/** The system calls that the source makes, which a test replaces. */
export interface MarkerCalls {
  /** Returns whether this thread's markers now have that login uid. */
  logIn(loginUid: number): boolean;
  mark(nonce: string): void;
}

const KERNEL: MarkerCalls = {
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
  private readonly conflicts: UidConflicts;
  private readonly loop = new ReadLoop((isAwaited) => this.reader?.step(isAwaited) ?? false);
  /** Undefined where this lab must read nothing. */
  private reader?: SpoolReader;
  private uidCheck?: Promise<void>;

  constructor(
    private readonly context: SourceContext,
    calls = KERNEL,
  ) {
    const coarse = { clock: 'CLOCK_REALTIME_COARSE', resolutionUs: coarseClockResolutionUs() } as const;
    const audit = (this.audit = new KernelState('audit', { domain: 'wall', ...coarse }, context));
    const seconds = { clock: 'CLOCK_REALTIME', resolutionUs: 1_000_000 } as const;
    const pacct = (this.pacct = new KernelState('pacct', { domain: 'wall', ...seconds }, context));
    this.states = [audit, pacct];
    this.conflicts = new UidConflicts(calls.mark, (conflict) => this.onConflict(conflict));
    if (!context.settings.kernel) this.halt(TURNED_OFF, TURNED_OFF);
    else if (!calls.logIn(context.volume.identity.loginUid + 1))
      this.halt(inFirstNamespace('user') ? NO_LOGIN_UID : ROOTLESS);
    else this.uidCheck = this.checkLoginUid((this.reader = new SpoolReader(context, { audit, pacct }, this.conflicts)));
  }

  /** Who else on the host gets the lab's audit records. */
  get otherReaders(): string[] | undefined {
    return this.reader?.otherReaders;
  }

  listen(listener: KernelListener): void {
    this.audit.onGap = () => listener.lost();
    if (this.reader) this.reader.listener = listener;
  }

  async caughtUp(): Promise<boolean> {
    await this.uidCheck;
    const { audit } = this;
    if (!this.reader || !audit.presumedOk || audit.isLate) return false;
    const sinceUs = (this.reader.schedule.askedUs = clock.monotonicUs());
    await this.loop.until(() => audit.covers(sinceUs) || !audit.presumedOk, LIMITS_MS.caughtUp);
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

  /**
   * Takes the audit session that a wrapper says it has. That comes from Kali, so it is used only if the wrapper's
   * marker is lost.
   */
  claim(recording: Recording, ses: number): void {
    this.reader?.log.claims.noteReport(recording, ses);
  }

  detach(recording: Recording): void {
    const { reader, audit, pacct } = this;
    reader?.accounting.detach(recording);
    const wholeSession = { count: 'unknown', fromMs: Date.parse(recording.opening.openedAt) } as const;
    // If no marker has been settled since it opened, the outage's gap already covers the whole session.
    const isUnbound = reader && !reader.log.claims.close(recording) && audit.proven.ms >= wholeSession.fromMs;
    if (isUnbound) audit.reportTo(recording, { ...UNBOUND, ...wholeSession });
    // Only an audited call ties a process to its session.
    if (isUnbound || reader?.partialCause)
      pacct.reportTo(recording, { ...(reader.partialCause ?? UNBOUND), ...wholeSession });
    for (const state of this.states) state.detach(recording);
  }

  async flush(): Promise<void> {
    await this.uidCheck;
    const { reader, audit, pacct } = this;
    if (!reader) return;
    const sinceUs = (reader.schedule.askedUs = clock.monotonicUs());
    let auditedUs: number | undefined;
    const isDone = (): boolean => {
      if (!audit.covers(sinceUs)) return !audit.givesRecords || audit.delayedForMs > LIMITS_MS.delay;
      if (pacct.covers(sinceUs)) return !reader.accounting.awaitsExit((auditedUs ??= reader.log.now.us));
      if (pacct.givesRecords) return pacct.delayedForMs > LIMITS_MS.delay;
      return reader.witness.pacct.cause !== undefined || reader.accounting.isLate;
    };
    await this.loop.until(isDone, LIMITS_MS.flush);
    if (!audit.covers(sinceUs)) audit.stopWaiting(NO_MARKER);
    if (!pacct.covers(sinceUs)) pacct.stopWaiting(UNACCOUNTED);
  }

  tick(): void {
    if (!this.reader || this.uidCheck) return;
    this.conflicts.answer();
    this.reader.tick();
    this.loop.start();
  }

  private halt(cause: Cause, forPacct?: Cause): void {
    this.reader = undefined;
    this.audit.fail(cause);
    this.pacct.fail(forPacct ?? withoutAudit(cause));
  }

  /** Asks whether a running lab has this login uid, before any record is read. That is skipped where none can have. */
  private async checkLoginUid({ log, witness }: SpoolReader): Promise<void> {
    const { settings, volume } = this.context;
    const isSafe = isNewLoginUid(volume.identity) || clock.wallMs() - (log.resumedFromMs ?? 0) < SHORT_ABSENCE_MS;
    const isTaken = await (!isSafe && witness.audit.epoch && this.conflicts.isTaken(join(settings.spool, SPOOL.audit)));
    if (isTaken) await this.redrawLoginUid();
    this.uidCheck = undefined;
  }

  private onConflict({ mustRedraw, sinceMs }: UidConflict): void {
    const detail = "another lab had this login uid: some of its records may be here, and some of this lab's there";
    this.context.log.warn({ mustMove: mustRedraw }, 'another lab has this login uid');
    this.audit.report({ reason: REDRAWING.reason, count: 'unknown', detail, fromMs: sinceMs });
    this.reader?.log.claims.distrustEarlierSessions();
    if (mustRedraw) void this.redrawLoginUid();
  }

  /** Draws a new login uid, and restarts. If it cannot be stored, a restart would only find the same conflict. */
  private async redrawLoginUid(): Promise<void> {
    const { settings, volume, log, restart } = this.context;
    this.halt(REDRAWING);
    try {
      volume.identity.loginUid = await drawLoginUid(settings.state);
      restart("another lab's use of its login uid");
    } catch (error) {
      log.error({ detail: messageOf(error) }, 'cannot store a new login uid');
      this.halt(CANNOT_REDRAW);
    }
  }
}
