import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { FILE_MODE } from '../../evidence/layout.js';
import { CloseWatch } from '../../linux/close-watch.js';
import { punchHole } from '../../linux/descriptors.js';
import { accountsExits } from '../../linux/host.js';
import { endOf } from '../sources/spool/follower.js';
import { SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { accton, isAccountedTo, ownFile, refuseTakeOver } from './accton.js';
import { refuseSecondWitness, refuseWithoutAccounting } from './causes.js';
import { Copier } from './copier.js';
import { causeOf, hostChanged, type Duty, type DutyContext, type Predecessor } from './duty.js';
import { Epoch } from './epoch.js';
import { memoryFolder } from './memory.js';
import { PACCT_LOG, sizeOf } from './spool.js';

type Status = WitnessStatus['pacct'];

const CHECKS_BETWEEN_PROBES = 5;
/** 65,536 exits may wait for the spool. Copied ones are freed a step at a time. */
const MEMORY = { bytes: 4 * 1024 ** 2, step: 64 * 1024, batch: 1024 ** 2 };

/** Keeps process accounting coming into the spool: from the host's file if it has one, else from a file in memory. */
export class AccountingDuty implements Duty<Status> {
  /** A successor may take the accounting at any moment, which is then no interruption. */
  isOffered = false;
  private readonly epoch: Epoch;
  private source?: { path: string; watch: CloseWatch; copier: Copier };
  private own?: { fd: number; freedTo: number };
  /** How accounting came to this file, if no exit can have been missed on the way. */
  private came?: 'passed' | 'kept';
  private holdsAccounting = false;
  private hasHandedOver = false;
  private failure?: Error;
  private checks = 0;

  constructor(private readonly context: DutyContext) {
    this.epoch = new Epoch(context.publish);
  }

  /** Finds the host's file or turns accounting on, and copies nothing yet. `offer` is the status of a witness that is leaving. */
  async claim(offer?: Status): Promise<void> {
    const { settings, log } = this.context;
    refuseWithoutAccounting();
    const host = join(settings.hostRoot, settings.hostPacct);
    if (existsSync(host) && isAccountedTo(host)) {
      log.info("following the host's process accounting");
      this.follow(host).watch.reset();
      return void (this.came = offer && !offer.own ? 'passed' : undefined);
    }
    memoryFolder('accounting');
    const fd = openSync(ownFile(), 'a', FILE_MODE);
    this.own = { fd, freedTo: 0 };
    const { watch } = this.follow(ownFile());
    if (isAccountedTo(ownFile())) this.came = 'kept';
    else {
      if (offer?.own && accountsExits()) this.came = 'passed';
      // An older witness accounted straight into the spool, and may have been killed.
      else if (!isAccountedTo(join(settings.spool, SPOOL.pacct))) refuseTakeOver(host);
      await accton(ownFile(), log);
    }
    watch.reset();
    this.holdsAccounting = true;
  }

  async start(predecessor?: Predecessor<Status>): Promise<void> {
    if (!this.source) {
      refuseSecondWitness();
      await this.claim();
    }
    const { copier } = this.source!;
    if (predecessor) {
      const { status, handedOver } = predecessor;
      const isUnbroken = handedOver
        ? this.came === 'passed' && (this.own !== undefined || copier.continueFrom(status.position))
        : (this.came === 'kept' || !this.own) && (await copier.resume()) && this.own !== undefined;
      if (isUnbroken && !status.cause) this.epoch.inherit(status.epoch);
    }
    copier.start();
  }

  status(): Status {
    const epoch = this.epoch.value;
    if (this.failure) return { epoch, cause: causeOf(this.failure) };
    if (this.hasHandedOver) return { epoch, position: this.source!.copier.position };
    return { epoch, own: this.isOurs() };
  }

  poll(): void {
    this.notice();
    this.failure ??= this.source!.copier.failure;
    if (this.failure) throw this.failure;
  }

  check(): void {
    if (++this.checks % CHECKS_BETWEEN_PROBES === 0 && !isAccountedTo(this.source!.path)) throw hostChanged();
  }

  async handOver(): Promise<void> {
    await this.release();
    if (!(await this.source!.copier.stop())) this.epoch.renew();
    this.notice();
    this.hasHandedOver = true;
  }

  async stop(): Promise<void> {
    await this.release();
    await this.source?.copier.stop();
    this.source?.watch.end();
    if (this.own) closeSync(this.own.fd);
  }

  private async release(): Promise<void> {
    this.isOffered = true;
    if (this.isOurs()) await accton('off', this.context.log).catch(() => undefined);
  }

  /** The kernel closes the file when anyone turns accounting off or moves it. */
  private isOurs(): boolean {
    return this.holdsAccounting && !this.source!.watch.closed;
  }

  private follow(path: string): NonNullable<AccountingDuty['source']> {
    const { settings, log } = this.context;
    const { epoch } = this;
    const inspect = (): void => this.notice();
    const paths = { log: path, spool: settings.spool, notes: memoryFolder('.') };
    const copy = { format: PACCT_LOG, ...paths, epoch, inspect, onLoss: () => epoch.renew() };
    return (this.source = { path, watch: new CloseWatch(path), copier: new Copier(copy, log) });
  }

  /** Runs before each batch is copied, so that no later record reaches a sidecar before the news does. */
  private notice(): void {
    const { path, watch, copier } = this.source!;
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

  /** The batch that is being written stays, for a restart. */
  private free(offset: number): void {
    const end = offset - (offset % MEMORY.step) - MEMORY.batch;
    if (end <= this.own!.freedTo) return;
    punchHole(this.own!.fd, 0, end);
    this.own!.freedTo = end;
  }
}
