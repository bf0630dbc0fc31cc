import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { poll } from '../../../kali/service/poll.js';
import { KALI_READY_FILE } from '../../../kali/service/readiness.js';
import { CaptureError, EXIT_USAGE, UsageError } from '../../base/errors.js';
import { PATHS } from '../../base/paths.js';
import { parseSettings, type Settings } from '../../options/settings.js';
import { readWitnessStatus, type WitnessStatus } from '../../record/sources/spool/status.js';
import { stopRequested } from '../../record/supervisor/service.js';
import { readersWarning } from '../../record/witness/readers.js';
import { removeClientFiles, writeClientFiles } from './client.js';
import { Container, type ContainerSpec } from './container.js';
import { createFolders, removeTree, type Folders } from './folders.js';
import { ensureKeys } from './keys.js';
import { createNetwork, HOSTS } from './network.js';
import { ensureRoot } from './root.js';
import { say } from './say.js';
import { adminSocketOf, containerSpecs } from './specs.js';
import { makeWorldReadable, assembleProgram } from './runtime.js';
import { TARGET_READY_FILE } from './target.js';

export interface LabOptions {
  /** Where to keep the evidence. Without it, the evidence goes when the lab does. */
  dir?: string;
  witness: boolean;
}

export interface RunningLab {
  dir: string;
  /** What to add to the environment of a command that uses the lab. */
  env: Record<string, string>;
  /** Settles when a signal asks the lab to stop. */
  interrupted: Promise<NodeJS.Signals>;
}

const START_LIMIT_MS = 30_000;
/** After this the lab starts without the witness, and the sidecar reports audit and pacct as degraded. */
const WITNESS_LIMIT_MS = 3000;

/** Starts the local lab, runs `work` beside it, and stops it again whatever happens. Gives the exit status. */
export async function withLab(options: LabOptions, work: (lab: RunningLab) => Promise<number>): Promise<number> {
  const settings = parseSettings(process.env);
  const root = await ensureRoot();
  const interrupted = stopRequested();
  const lab = new Lab(await createFolders(options.dir), root, settings);
  try {
    await lab.start(options);
    return await work({ dir: lab.folders.lab, env: lab.commandEnv(), interrupted });
  } finally {
    await lab.stop();
  }
}

class Lab {
  private readonly containers = new Map<string, Container>();
  private readonly layer: string;

  constructor(
    readonly folders: Folders,
    private readonly root: string,
    private readonly settings: Settings,
  ) {
    this.layer = join(folders.run, 'layer');
  }

  async start(options: LabOptions): Promise<void> {
    const { folders, root, settings } = this;
    this.writeLayer();
    const network = createNetwork(root);
    const specs = containerSpecs(folders, network, settings);
    if (!options.witness) specs.sidecar.env.APTL_CAPTURE_KERNEL = 'false';
    const witness = options.witness ? this.launch(specs.witness) : undefined;
    await ensureKeys(join(folders.run, 'keys'));
    const kali = this.launch(specs.kali);
    const target = this.launch(specs.target);
    writeClientFiles(folders, root, network.client, settings.sshPort);

    if (witness) {
      await poll(
        () => witness.exitCode !== undefined || readWitnessStatus(settings.spool).beatUs > 0,
        WITNESS_LIMIT_MS,
      );
      sayWitnessWarnings(readWitnessStatus(settings.spool));
    }
    const sidecar = this.launch(specs.sidecar);
    await waitUntilUp(kali, () => readInside(kali, KALI_READY_FILE).includes('sshd=ok'));
    await waitUntilUp(target, () => readInside(target, TARGET_READY_FILE) !== '');
    await waitUntilUp(sidecar, () => accepts(adminSocketOf(folders)));
  }

  commandEnv(): Record<string, string> {
    return {
      APTL_LAB_DIR: this.folders.lab,
      APTL_CAPTURE_ADMIN_SOCKET: adminSocketOf(this.folders),
      PATH: `${join(this.folders.lab, 'bin')}:${process.env.PATH}`,
    };
  }

  /** Kali goes first, so that nothing in it runs unrecorded; the witness last, so that every seal has its records. */
  async stop(): Promise<void> {
    for (const names of [['kali', 'target'], ['sidecar'], ['witness']]) {
      await Promise.all(names.map((name) => this.containers.get(name)?.stop()));
    }
    removeClientFiles(this.folders);
    await removeTree(this.folders.run);
  }

  private launch(spec: ContainerSpec): Container {
    const container = new Container(spec, this.folders, [this.layer, this.root]);
    this.containers.set(spec.name, container);
    return container;
  }

  /** What this lab lays over the cached root: the product, and the names of its hosts. */
  private writeLayer(): void {
    assembleProgram(join(this.layer, PATHS.runtime));
    mkdirSync(join(this.layer, 'etc'));
    writeFileSync(join(this.layer, 'etc/hosts'), HOSTS);
    writeFileSync(join(this.layer, 'etc/hostname'), 'kali\n');
    writeFileSync(join(this.layer, 'etc/resolv.conf'), 'nameserver 127.0.0.1\n');
    makeWorldReadable(this.layer);
  }
}

function sayWitnessWarnings({ audit, pacct, beatUs }: WitnessStatus): void {
  if (audit.readers?.length) say(readersWarning(audit.readers));
  for (const [name, { cause }] of Object.entries({ audit, pacct }))
    if (cause && beatUs > 0) say(`${name} is degraded: ${cause.detail}`);
}

async function waitUntilUp(container: Container, isUp: () => boolean | Promise<boolean>): Promise<void> {
  const settled = await poll(() => container.exitCode !== undefined || isUp(), START_LIMIT_MS);
  if (settled && container.exitCode === undefined) return;
  const { name } = container.spec;
  for (const line of container.logTail()) say(`${name}: ${line.replace(/^aptl-capture: /, '')}`);
  if (container.exitCode === EXIT_USAGE) throw new UsageError('LAB_BAD_SETTING', `${name} refused its settings`);
  throw new CaptureError('LAB_START_FAILED', `${name} did not start: see its messages above`);
}

function readInside({ pid }: Container, path: string): string {
  try {
    // Until `lab-enter` has changed its root, this is a path on the host, where no such file is.
    return readFileSync(`/proc/${pid}/root${path}`, 'utf8');
  } catch {
    return '';
  }
}

async function accepts(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
