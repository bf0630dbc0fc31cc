import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { CaptureError } from '../errors.js';
import { FILE_MODE } from '../evidence/layout.js';
import { mark } from '../linux/marker.js';
import { randomHex } from '../linux/process.js';
import type { Logger } from '../log.js';
import type { Settings } from '../settings.js';
import { PACCT_RECORD_SIZE } from '../sources/pacct/record.js';
import { SPOOL, type Part } from '../sources/spool/status.js';
import { accountingRefusal, refuseSecondWitness } from './causes.js';
import type { Duty } from './duty.js';
import { BOUNDS, mirror, rotate, sizeOf, type Mirror } from './spool.js';

const CHECKS_BETWEEN_PROBES = 5;

/** The kernel does not say where it accounts. A file that grows when a process exits is the place. */
function isAccountedTo(path: string): boolean {
  const before = sizeOf(path);
  mark('');
  return sizeOf(path) > before;
}

async function accton(argument: string, log: Logger): Promise<void> {
  const result = await execa('accton', [argument], { reject: false });
  if (!result.failed) return;
  const error = accountingRefusal(result);
  if (error.code === 'accton-failed') log.warn({ said: result.stderr ?? result.code }, 'accton failed');
  throw error;
}

/** Keeps process accounting coming into the spool. The kernel has one accounting file, so the host's comes first. */
export class AccountingDuty implements Duty<Part> {
  private readonly paths: { host: string; spool: string };
  private host?: Mirror;
  private epoch = randomHex(8);
  private started = false;
  private checks = 0;

  constructor(
    { hostRoot, hostPacct, spool }: Settings,
    private readonly log: Logger,
  ) {
    this.paths = { host: join(hostRoot, hostPacct), spool: join(spool, SPOOL.pacct) };
  }

  async start(): Promise<void> {
    refuseSecondWitness();
    this.started = true;
    if (!isAccountedTo(this.paths.host)) return isAccountedTo(this.paths.spool) ? undefined : this.accountToSpool();
    const records = { size: PACCT_RECORD_SIZE, whole: ({ length }: Buffer) => length - (length % PACCT_RECORD_SIZE) };
    this.host = mirror(this.paths, BOUNDS.pacct, records, () => (this.epoch = randomHex(8)));
    this.log.info("following the host's process accounting");
  }

  status(): Part {
    return { epoch: this.epoch };
  }

  async check(): Promise<boolean> {
    const size = sizeOf(this.paths.spool);
    // A full disk can leave part of a record, which would put all that follow out of step.
    if (!this.host && (size >= BOUNDS.pacct.fileBytes || size % PACCT_RECORD_SIZE !== 0)) await this.switchFile();
    const working =
      ++this.checks % CHECKS_BETWEEN_PROBES !== 0 || isAccountedTo(this.host ? this.paths.host : this.paths.spool);
    this.host?.copy();
    if (working || this.host || isAccountedTo(this.paths.host)) return working;
    throw new CaptureError(
      'accounting-stopped',
      "accounting has stopped: the kernel pauses it below 2% free on the spool's disk, so free some",
    );
  }

  async stop(): Promise<void> {
    this.host?.stop();
    if (!this.started || this.host || isAccountedTo(this.paths.host)) return;
    await accton('off', this.log).catch(() => undefined);
  }

  private async accountToSpool(): Promise<void> {
    writeFileSync(this.paths.spool, '', { flag: 'a', mode: FILE_MODE });
    await accton(this.paths.spool, this.log);
  }

  /** The kernel has left the old file before a reader can find the new one. */
  private async switchFile(): Promise<void> {
    const next = `${this.paths.spool}.next`;
    writeFileSync(next, '', { mode: FILE_MODE });
    await accton(next, this.log);
    rotate(this.paths.spool, BOUNDS.pacct);
    renameSync(next, this.paths.spool);
  }
}
