import { accessSync, chmodSync, constants, mkdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CaptureError, codeOf } from '../../base/errors.js';
import { FOLDER_MODE } from '../../evidence/layout.js';
import { tryLockFolder, type Lock } from '../../linux/folder-lock.js';
import { createLog, type Logger } from '../../base/log.js';
import type { Settings } from '../../options/settings.js';
import { readStatusFile, SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { stopRequested } from '../supervisor/service.js';
import { startHeartbeat } from '../supervisor/supervise.js';
import { AccountingFacility } from './accounting.js';
import { releaseAccounting, untilAccountingEnds } from './accton.js';
import { AuditFacility } from './audit.js';
import { removeRules } from './auditctl.js';
import { FacilityRunner } from './facility.js';
import { deadWitnesses, freeMemory, mayBeRunning, ownName } from './memory.js';
import { Standby, standbys } from './standby.js';
import { StatusFile } from './status-file.js';

/** How soon the sidecar can know that the kernel has lost records. */
const POLL_MS = 20;
/** Longer, because the kernel starts a thread to answer each question about audit, and accounts its exit. */
const FACILITY_POLL_MS = 50;
const HAND_OVER = { pollMs: 1, answerMs: 2000 };
/** An engine may allow only 10 s for a stop, and by then the kernel must be as it was. */
const SEARCH_LIMIT_MS = 6000;

/** A witness of the first release can get the spool in the middle of a hand-over, and removes only rules with these keys. */
const FIRST_RELEASE_KEYS = ['aptl_exec', 'aptl_net', 'aptl_fs', 'aptl_exit'];

function tryLockSpool(spool: string): Lock | undefined {
  try {
    // mkdir and chmod wait for a frozen disk even when they have nothing to do.
    if (!statSync(spool, { throwIfNoEntry: false })) mkdirSync(spool, { recursive: true, mode: FOLDER_MODE });
    if ((statSync(spool).mode & 0o777) !== FOLDER_MODE) chmodSync(spool, FOLDER_MODE);
    accessSync(spool, constants.W_OK);
    return tryLockFolder(spool);
  } catch (cause) {
    const remedy =
      'mount it writable, with label=disable under SELinux, or set APTL_MOUNTS=no-host on a rootless engine';
    throw new CaptureError('SPOOL_DENIED', `cannot use the spool ${spool} (${codeOf(cause)}): ${remedy}`, { cause });
  }
}

/** Runs auditd and accounting into the spool until it is told to stop. It takes no input from any lab. */
export async function runWitness(settings: Settings): Promise<void> {
  const witness = new Witness(settings, createLog('witness', settings.logLevel));
  void Promise.race([stopRequested(), startHeartbeat()]).then(() => (witness.isStopping = true));
  if (await witness.waitForTurn()) {
    await witness.serve();
    await witness.leave();
  }
  freeMemory();
}

class Witness {
  isStopping = false;
  private readonly name = ownName();
  private readonly status: StatusFile;
  private readonly audit: FacilityRunner<WitnessStatus['audit'], AuditFacility>;
  private readonly pacct: FacilityRunner<WitnessStatus['pacct'], AccountingFacility>;
  private successor?: string;
  private lock?: Lock;
  private beat?: NodeJS.Timeout;

  constructor(
    private readonly settings: Settings,
    private readonly log: Logger,
  ) {
    this.status = new StatusFile(join(settings.spool, SPOOL.status));
    const contextOf = (source: string) => ({ settings, log: log.child({ source }), publish: this.status.publish });
    this.audit = new FacilityRunner(() => new AuditFacility(contextOf('audit')), log);
    this.pacct = new FacilityRunner(() => new AccountingFacility(contextOf('pacct')), log);
  }

  /**
   * Waits until this witness holds the spool. False if it was told to stop first, unless it has accepted a hand-over,
   * which it completes.
   */
  async waitForTurn(): Promise<boolean> {
    if (this.takeSpool()) return true;
    this.log.info('another witness serves this host; waiting to take over from it');
    await releaseAccounting(this.log);
    const standby = new Standby(this.settings.spool);
    await standby.enter();
    let whileAccepted: (() => void) | undefined;
    for (; !this.takeSpool(); await sleep(whileAccepted ? HAND_OVER.pollMs : POLL_MS)) {
      const status = readStatusFile(this.settings.spool);
      const isOffered = status.successor === this.name;
      if (whileAccepted && isOffered) whileAccepted();
      else if (whileAccepted) {
        whileAccepted = undefined;
        await Promise.all([this.audit.stop(), this.pacct.stop()]);
        if (status.witness === undefined) await removeRules(FIRST_RELEASE_KEYS);
        await standby.enter();
      } else if (this.isStopping) return false;
      else if (isOffered) {
        whileAccepted = await this.prepare(status);
        await standby.accept();
      }
    }
    whileAccepted?.();
    await standby.leave();
    return true;
  }

  async serve(): Promise<void> {
    const last = readStatusFile(this.settings.spool);
    const inherits = last.witness === this.name;
    const handedOver = last.successor === this.name;
    if (!inherits) await rm(join(this.settings.spool, SPOOL.status), { force: true });
    for (const name of deadWitnesses()) await releaseAccounting(this.log, name).then(() => freeMemory(name));
    if (!inherits && last.pacct.own) await untilAccountingEnds();
    await Promise.all([
      this.audit.start(inherits ? { status: last.audit, handedOver } : undefined),
      this.pacct.start(inherits ? { status: last.pacct, handedOver } : undefined),
    ]);
    this.status.read = () => this.report(this.name);
    this.status.refresh();
    this.beat = setInterval(() => this.status.refresh(), POLL_MS);
    this.log.info({ handedOver }, 'running');
    const pollUntilStopped = async (runner: { poll(): Promise<void> }): Promise<void> => {
      for (; !this.isStopping; await sleep(FACILITY_POLL_MS)) await runner.poll();
    };
    await Promise.all([pollUntilStopped(this.audit), pollUntilStopped(this.pacct)]);
  }

  /** Hands the kernel on as it is to a witness that waits, or else restores it. */
  async leave(): Promise<void> {
    if (this.pacct.facility) this.pacct.facility.isOffered = true;
    const successor = await Promise.race([this.findSuccessor(), sleep(SEARCH_LIMIT_MS)]);
    clearInterval(this.beat);
    if (!successor) return void (await Promise.all([this.status.remove(), this.audit.stop(), this.pacct.stop()]));
    await this.pacct.facility?.handOver();
    await this.audit.facility?.handOver();
    this.status.read = () => this.report(successor);
    await this.status.publish().catch(() => undefined);
    this.lock?.release();
    this.log.info('handed over to another witness');
  }

  /** What fails here is tried again, and reported, once this witness serves. */
  private async prepare({ audit, pacct }: WitnessStatus): Promise<() => void> {
    await this.pacct.prepare((facility) => facility.claim(pacct));
    const release = audit.followsHost === false && (await this.audit.prepare((facility) => facility.prepare()));
    return release || (() => undefined);
  }

  private report(witness: string): Omit<WitnessStatus, 'beatUs'> {
    return { witness, successor: this.successor, audit: this.audit.status(), pacct: this.pacct.status() };
  }

  private async findSuccessor(): Promise<string | undefined> {
    const { spool } = this.settings;
    for (const { name } of await standbys(spool)) {
      this.successor = name;
      await this.status.publish().catch(() => undefined);
      for (const since = performance.now(); performance.now() - since < HAND_OVER.answerMs; await sleep(POLL_MS / 4)) {
        const standby = (await standbys(spool)).find((one) => one.name === name);
        if (standby?.isReady) return name;
        if (!standby) break;
      }
    }
    return undefined;
  }

  /**
   * Takes the spool's lock, unless a recent status reserves it for another witness: a successor, or one that its
   * supervisor is restarting.
   */
  private takeSpool(): boolean {
    this.lock = tryLockSpool(this.settings.spool);
    if (this.lock) {
      const { witness = this.name } = readStatusFile(this.settings.spool);
      if (witness === this.name || !mayBeRunning(witness)) return true;
    }
    this.lock?.release();
    return false;
  }
}
