import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../sidecar/base/errors.js';
import type { Logger } from '../../sidecar/base/log.js';
import { SSHD_PROBE_ADDRESS } from '../../sidecar/base/paths.js';
import { Service, type Child } from '../../sidecar/record/supervisor/service.js';
import { effectiveSettings, type SshdCommand, type SshdSettings } from '../install/sshd-settings.js';
import { poll } from './poll.js';
import { signalEach } from './processes.js';
import { probeSshd } from './readiness.js';

/** Each probe makes sshd fork, so one that answers is asked seldom. */
const PROBE_INTERVAL_MS = 5000;
const RETRY_INTERVAL_MS = 20;
/** A busy machine may miss one probe. */
const SILENT_PROBES_BEFORE_KILL = 3;
const START_LIMIT_MS = 10_000;
/** What older versions say of a probe, without its address. */
const PROBE_NOISE = /kex_exchange_identification: (Connection closed by remote host|read: Connection reset by peer)/;

/** Keeps an sshd running and answering. */
export class Sshd {
  answers = false;
  private readonly service: Service;
  private wake = new AbortController();
  private stopped = false;

  /** Settles once sshd answers, or has had long enough. */
  static async start(port: number, command: SshdCommand, user: string, log: Logger): Promise<Sshd> {
    const settings = await effectiveSettings(command, user);
    // From 9.8, sshd locks out an address whose connections fail, and all clients share one address here.
    const noPenalties = settings.has('persourcepenalties') ? ['-o', 'PerSourcePenalties=no'] : [];
    const args = ['-D', '-e', '-f', command.configFile, '-p', String(port), ...command.args, ...noPenalties];
    const sshd = new Sshd(port, command.program, args, settings, log);
    await poll(() => sshd.answers, START_LIMIT_MS);
    return sshd;
  }

  private constructor(
    private readonly port: number,
    private readonly program: string,
    args: string[],
    readonly settings: SshdSettings,
    private readonly log: Logger,
  ) {
    const onExit = () => {
      this.answers = false;
      this.wake.abort();
    };
    this.service = new Service({ name: 'sshd', start: () => this.spawn(args), onExit }, log);
    void this.watch();
  }

  /** Ends the connections too, which sshd itself would leave running. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.wake.abort();
    signalEach(({ parent }) => parent === this.service.pid, 'SIGTERM');
    await this.service.stop();
  }

  /** Not execa, which waits for stderr to close: the connections of a dead sshd live on and hold it open. */
  private spawn(args: string[]): Child {
    const child = spawn(this.program, args, { stdio: ['ignore', 'ignore', 'pipe'], env: {} });
    createInterface(child.stderr).on('line', (line) => {
      if (!line.includes(SSHD_PROBE_ADDRESS) && !PROBE_NOISE.test(line)) this.log.info({ child: 'sshd' }, line);
    });
    const exited = new Promise<Awaited<Child>>((resolve) => {
      child.once('exit', (exitCode, signal) =>
        resolve({ exitCode: exitCode ?? undefined, signal: signal ?? undefined }),
      );
      child.on('error', (error) => resolve({ code: codeOf(error) }));
    });
    return Object.assign(exited, { pid: child.pid, kill: (signal: NodeJS.Signals) => child.kill(signal) });
  }

  private async watch(): Promise<void> {
    for (let silent = 0, failed = 0; !this.stopped;) {
      this.wake = new AbortController();
      const state = await probeSshd(this.port);
      this.answers = state === 'ok';
      silent = state === 'silent' ? silent + 1 : 0;
      failed = this.answers ? 0 : failed + 1;
      if (silent >= SILENT_PROBES_BEFORE_KILL) this.service.killHung();
      const pauseMs = this.answers ? PROBE_INTERVAL_MS : Math.min(RETRY_INTERVAL_MS * failed, PROBE_INTERVAL_MS);
      await sleep(pauseMs, undefined, { signal: this.wake.signal }).catch(() => undefined);
    }
  }
}
