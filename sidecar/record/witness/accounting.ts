import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { FILE_MODE } from '../../evidence/layout.js';
import { CloseWatch } from '../../linux/close-watch.js';
import { punchHole } from '../../linux/descriptors.js';
import { accountsExits } from '../../linux/host.js';
import { endOf } from '../sources/spool/follower.js';
import { SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { accton, isAccountedTo, ownFile, assertHostDoesNotAccount } from './accton.js';
import { assertOnlyWitness, assertMayAccount } from './causes.js';
import { Copier } from './copier.js';
import { causeOf, hostChanged, type Facility, type FacilityContext, type Predecessor } from './facility.js';
import { Epoch } from './epoch.js';
import { memoryFolder } from './memory.js';
import { PACCT_LOG, sizeOf } from './spool.js';

type Status = WitnessStatus['pacct'];

const CHECKS_BETWEEN_PROBES = 5;
/** 65,536 exits may wait in memory for the spool. Those that have been copied are freed `step` bytes at a time. */
const MEMORY = { bytes: 4 * 1024 ** 2, step: 64 * 1024, batch: 1024 ** 2 };

/** Keeps process accounting coming into the spool: from the host's file if it has one, else from a file in memory. */
export class AccountingFacility implements Facility<Status> {
  /** Set while this witness leaves. A successor may then move accounting to its own file, which is no gap. */
  isOffered = false;
  private readonly epoch: Epoch;
  private followed?: { path: string; watch: CloseWatch; copier: Copier };
  private own?: { fd: number; freedTo: number };
  /**
   * Set if no exit can have been missed before this start: accounting was `passed` on by a witness that is leaving, or
   * `kept` through a restart of this one.
   */
  private takenOver?: 'passed' | 'kept';
  private holdsAccounting = false;
  private hasHandedOver = false;
  private failure?: Error;
  private checks = 0;

  constructor(private readonly context: FacilityContext) {
    this.epoch = new Epoch(context.publish);
  }

  /** Finds the host's file or turns accounting on, and copies nothing yet. `offer` is the status of a witness that is leaving. */
  async claim(offer?: Status): Promise<void> {
    const { settings, log } = this.context;
    assertMayAccount();
    const host = join(settings.hostRoot, settings.hostPacct);
    if (existsSync(host) && isAccountedTo(host)) {
      log.info("following the host's process accounting");
      this.follow(host).watch.reset();
      return void (this.takenOver = offer && !offer.own ? 'passed' : undefined);
    }
    memoryFolder('accounting');
    const fd = openSync(ownFile(), 'a', FILE_MODE);
    this.own = { fd, freedTo: 0 };
    const { watch } = this.follow(ownFile());
    if (isAccountedTo(ownFile())) this.takenOver = 'kept';
    else {
      if (offer?.own && accountsExits()) this.takenOver = 'passed';
      // An older witness accounted straight into the spool, and may have been killed.
      else if (!isAccountedTo(join(settings.spool, SPOOL.pacct))) assertHostDoesNotAccount(host);
      await accton(ownFile(), log);
    }
    watch.reset();
    this.holdsAccounting = true;
  }

  async start(predecessor?: Predecessor<Status>): Promise<void> {
    if (!this.followed) {
      assertOnlyWitness();
      await this.claim();
    }
    const { copier } = this.followed!;
    if (predecessor) {
      const { status, handedOver } = predecessor;
      const isUnbroken = handedOver
        ? this.takenOver === 'passed' && (this.own !== undefined || copier.continueFrom(status.position))
        : (this.takenOver === 'kept' || !this.own) && (await copier.resume()) && this.own !== undefined;
      if (isUnbroken && !status.cause) this.epoch.inherit(status.epoch);
    }
    copier.start();
  }

  status(): Status {
    const epoch = this.epoch.value;
    if (this.failure) return { epoch, cause: causeOf(this.failure) };
    if (this.hasHandedOver) return { epoch, position: this.followed!.copier.position };
    return { epoch, own: this.isOurs() };
  }

  poll(): void {
    this.detectGap();
    this.failure ??= this.followed!.copier.failure;
    if (this.failure) throw this.failure;
  }

  check(): void {
    if (++this.checks % CHECKS_BETWEEN_PROBES === 0 && !isAccountedTo(this.followed!.path)) throw hostChanged();
  }

  async handOver(): Promise<void> {
    await this.release();
    if (!(await this.followed!.copier.stop())) this.epoch.renew();
    this.detectGap();
    this.hasHandedOver = true;
  }

  async stop(): Promise<void> {
    await this.release();
    await this.followed?.copier.stop();
    this.followed?.watch.end();
    if (this.own) closeSync(this.own.fd);
  }

  private async release(): Promise<void> {
    this.isOffered = true;
    if (this.isOurs()) await accton('off', this.context.log).catch(() => undefined);
  }

  /** The kernel closes the file when anyone turns accounting off or moves it. */
  private isOurs(): boolean {
    return this.holdsAccounting && !this.followed!.watch.closed;
  }

  private follow(path: string): NonNullable<AccountingFacility['followed']> {
    const { settings, log } = this.context;
    const { epoch } = this;
    const inspect = (): void => this.detectGap();
    const paths = { log: path, spool: settings.spool, notes: memoryFolder('.') };
    const copy = { format: PACCT_LOG, ...paths, epoch, inspect, onGap: () => epoch.renew() };
    return (this.followed = { path, watch: new CloseWatch(path), copier: new Copier(copy, log) });
  }

  /**
   * Renews the epoch if exits may have been missed. It runs before each batch is copied, so that a sidecar learns of a
   * gap before it reads any later record.
   */
  private detectGap(): void {
    const { path, watch, copier } = this.followed!;
    if (!this.failure && watch.closed && !(this.own && this.isOffered)) {
      watch.reset();
      if (!isAccountedTo(path)) [this.failure, this.holdsAccounting] = [hostChanged(), false];
      this.epoch.renew();
    }
    if (!this.own) return;
    if (sizeOf(path) - copier.position.offset > MEMORY.bytes) {
      Object.assign(copier.position, endOf(path, PACCT_LOG.recordBytes));
      this.epoch.renew();
    }
    this.free(copier.position.offset);
  }

  /**
   * Frees the memory of records that have been copied. The last batch stays, since a restart may have to copy it again.
   */
  private free(offset: number): void {
    const end = offset - (offset % MEMORY.step) - MEMORY.batch;
    if (end <= this.own!.freedTo) return;
    punchHole(this.own!.fd, 0, end);
    this.own!.freedTo = end;
  }
}
