import { appendFileSync, closeSync, fstatSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { signalEach } from '../../../kali/service/processes.js';
import { inNamespace } from '../../linux/namespaces.js';
import { replaceFileSync } from '../../base/replace-file.js';
import { PATHS } from '../../base/paths.js';
import { Service, type Child } from '../../record/supervisor/service.js';
import { STOP_SECONDS } from '../../record/supervisor/supervise.js';
import type { Bind, Entry } from './enter.js';
import type { Folders } from './folders.js';
import { RUNTIME_BINARY } from './runtime.js';

export interface ContainerSpec extends Pick<Entry, 'hostname' | 'binds' | 'capabilities'> {
  name: string;
  verb: string;
  network: number;
  env: Record<string, string>;
  sharesHostPids?: boolean;
  mayGainPrivileges?: boolean;
}

const LOG_TAIL_LINES = 10;
const BASE_ENV = { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', HOME: '/root' };
const NODE: Bind = { from: process.execPath, target: join(PATHS.runtime, RUNTIME_BINARY) };

/** One container of the local lab, started again whenever it dies. */
export class Container {
  /** The status of the latest exit that `stop` did not ask for. */
  exitCode?: number;
  private readonly service: Service;
  private readonly logPath: string;
  private readonly pidPath: string;
  private logStart = 0;

  constructor(
    readonly spec: ContainerSpec,
    private readonly folders: Folders,
    private readonly layers: string[],
  ) {
    this.logPath = join(folders.lab, 'logs', `${spec.name}.log`);
    this.pidPath = join(folders.lab, `${spec.name}.pid`);
    const onExit = ({ exitCode }: Awaited<Child>) => void (this.exitCode = exitCode);
    const warn = (fields: unknown, msg?: string) =>
      appendFileSync(
        this.logPath,
        `${JSON.stringify({ name: 'lab', time: Date.now(), ...(fields as object), msg })}\n`,
      );
    const graceMs = STOP_SECONDS[spec.sharesHostPids ? 'witness' : 'sidecar'] * 1000;
    this.service = new Service({ name: spec.name, start: () => this.start(), onExit, graceMs }, { warn });
  }

  get pid(): number | undefined {
    return this.service.pid;
  }

  /** The end of what it has printed since this lab began. */
  logTail(): string[] {
    const lines = readFileSync(this.logPath).subarray(this.logStart).toString().trimEnd().split('\n');
    return [...new Set(lines.filter((line) => !line.startsWith('{"name":"lab"')))].slice(-LOG_TAIL_LINES);
  }

  async stop(): Promise<void> {
    await this.service.stop();
    rmSync(this.pidPath, { force: true });
  }

  private start(): Child {
    const { spec } = this;
    const log = openSync(this.logPath, 'a');
    if (this.exitCode === undefined) this.logStart = fstatSync(log).size;
    // The lab's own copy, because a rebuild or an upgrade may replace the package under a running lab.
    const argv = [join(this.layers[0]!, PATHS.runtime, 'dist/cli.js'), 'lab-enter'];
    const input = JSON.stringify(this.entry());
    // Detached, so that Ctrl-C reaches the lab alone, which stops its containers in order.
    const options = { input, stdout: log as 1, stderr: log as 1, extendEnv: false, env: {}, detached: true };
    const spawn = () => execa(process.execPath, argv, { ...options, reject: false, forceKillAfterDelay: false });
    const child = inNamespace('net', spec.network, () =>
      spec.sharesHostPids ? spawn() : inNamespace('pid', 'new', spawn),
    );
    closeSync(log);
    replaceFileSync(this.pidPath, `${child.pid}\n`, 0o644);
    // Without a PID namespace, the kernel leaves a container's other processes running when its first one dies.
    if (spec.sharesHostPids) child.once('exit', () => signalEach(({ session }) => session === child.pid, 'SIGKILL'));
    return child;
  }

  private entry(): Entry {
    const { name, verb, hostname, binds, capabilities, env, sharesHostPids, mayGainPrivileges = false } = this.spec;
    return {
      labPid: process.pid,
      layers: this.layers,
      // Each start has a new root: `lab-enter` is privileged, and must not follow links that the agent left there.
      scratch: mkdtempSync(join(this.folders.run, `${name}-`)),
      hostname,
      binds: [NODE, ...binds],
      capabilities,
      mayGainPrivileges,
      onLabDeath: sharesHostPids ? 'SIGTERM' : 'SIGKILL',
      argv: ['/usr/bin/tini', ...(sharesHostPids ? ['-s'] : []), '--', 'aptl-capture', verb],
      env: { ...BASE_ENV, ...env },
    };
  }
}
