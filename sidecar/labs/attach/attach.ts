import { dirname } from 'node:path';
import * as z from 'zod';
import { CaptureError, messageOf } from '../../base/errors.js';
import { exposedBy, type Exposed, type Exposure } from '../../evidence/exposures.js';
import type { Engine } from '../local/engine.js';
import { say } from '../local/say.js';
import { PATHS } from '../../base/paths.js';
import { parseSettings, type Settings } from '../../options/settings.js';
import { readVariable, variableOf } from '../../options/variables.js';
import { putBackOther, restore } from './detach.js';
import { askEngine, inspect, isUp } from './docker.js';
import { exposuresOf } from './exposures.js';
import { ensureImage } from './image.js';
import { Kali } from './kali.js';
import { Recorder } from './recorder.js';
import { findSetAside, setAside, stopSetAside } from './set-aside.js';
import { Applied, Survey, type Plan } from '../../../kali/attach/messages.js';
import { makeTestKey, recordTestSession, type TestSession } from './test-session.js';

const APTL_WRAPPER = /\baptl-wrap-shell\b/;
/** Attach sets the paths in its containers itself. */
const NOT_PASSED_ON = /^APTL_CAPTURE_(ROOT|STATE|SPOOL|SOCKET|ADMIN_SOCKET|READY_FILE|HOST_ROOT)$/;

export interface Attachment {
  container: string;
  sidecar: string;
  volume: string;
  users: string[];
  test: TestSession;
  replacedForceCommands: string[];
  closeOnExit: boolean;
  setAside: { name: string; stopped: boolean } | null;
  /** SSH connections that were open before, and are not recorded. */
  earlierConnections: number;
  exposed: Exposed | null;
  auditReaders: string[];
}

async function findKali(name: string): Promise<Kali> {
  const container = await inspect(name);
  if (!container) throw new CaptureError('NO_CONTAINER', `there is no container ${name}: see \`docker ps\``);
  if (!isUp(container))
    throw new CaptureError('NOT_RUNNING', `${name} is stopped, paused or restarting: start it first`);
  if (container.Mounts.some(({ Destination }) => Destination === dirname(PATHS.socket))) {
    throw new CaptureError(
      'ALREADY_RECORDED',
      `${name} mounts a recorder's socket, so it needs no attach: start its own sidecar`,
    );
  }
  if (container.HostConfig.ReadonlyRootfs) {
    throw new CaptureError(
      'READ_ONLY_CONTAINER',
      `${name} is read-only, so nothing can be copied in: add the recorder to its image`,
    );
  }
  const kali = new Kali(container);
  if (await kali.hasBash()) return kali;
  throw new CaptureError('NO_BASH', `${name} has no /bin/bash, which sessions run in: install it`);
}

/** The user's own settings, and the socket's name. `APTL_CAPTURE_REQUIRE` is refused here, before any change. */
function givenSettings({ container }: Kali): { variables: Record<string, string>; settings: Settings } {
  const known = Object.keys(parseSettings({})).map(variableOf).concat('APTL_CAPTURE_MANAGED');
  const given = known.flatMap((name) =>
    readVariable(name) && !NOT_PASSED_ON.test(name) ? [[name, readVariable(name)]] : [],
  );
  // The name has the container's id, because containers that share a network namespace share abstract names too.
  const variables = { ...Object.fromEntries(given), APTL_CAPTURE_SOCKET: `@aptl-capture-${container.Id.slice(0, 12)}` };
  return { variables, settings: parseSettings(variables) };
}

class Attach {
  private readonly recorder: Recorder;
  private readonly given: ReturnType<typeof givenSettings>;
  private readonly exposures: Exposure[];

  constructor(
    private readonly engine: Engine,
    private readonly kali: Kali,
    private readonly users: string[] | undefined,
  ) {
    this.recorder = new Recorder(kali.name);
    this.given = givenSettings(kali);
    this.exposures = [
      ...new Set([...exposuresOf(kali.container, engine.dataFolder), ...this.given.settings.exposures]),
    ];
  }

  /** sshd changes last, once the sidecar is there to take its sessions. */
  async run(image: string): Promise<Attachment> {
    const { kali, recorder } = this;
    await kali.copyRuntime(image);
    const survey = await kali.step('find sshd', 'survey', Survey);
    const users = this.users ?? survey.users;
    const wantedPort = this.given.settings.sshPort;
    const address = survey.addresses.find(({ port }) => port === wantedPort) ?? survey.addresses[0]!;
    await this.startRecorder(
      image,
      address.port,
      survey.forceCommands.some((command) => APTL_WRAPPER.test(command)),
    );

    const { terms, settings } = await recorder.status();
    const lab = { ...terms, socket: settings.socket, seesHostPids: this.exposures.includes('host-pids') };
    const plan: Plan = {
      users,
      allowForwarding: settings.allowForwarding,
      lab,
      testKey: await makeTestKey(recorder.sidecar),
    };
    const { earlier } = await kali.step('configure sshd', 'apply', Applied, plan);
    if (earlier.length > 0) await recorder.status(earlier);
    const test = await recordTestSession({
      kali: kali.container.Id,
      sidecar: recorder.sidecar,
      user: users[0]!,
      ...address,
    }).finally(() => kali.step('remove the test key', 'endTest', z.null()));
    // The other recorder is all that records the earlier connections, and stopping it could break their sessions.
    const other = await findSetAside(recorder.sidecar);
    if (other && earlier.length === 0) await stopSetAside(other);
    return {
      container: kali.name,
      sidecar: recorder.sidecar,
      volume: recorder.volumes.evidence,
      users,
      test,
      replacedForceCommands: survey.forceCommands,
      closeOnExit: terms.closeOnExit,
      setAside: other ? { name: other.name, stopped: earlier.length === 0 || !other.wasRunning } : null,
      earlierConnections: earlier.length,
      exposed: exposedBy(this.exposures) ?? null,
      auditReaders: await recorder.auditReaders(),
    };
  }

  /** Puts the container back as it was before the first attach. */
  async rollBack(): Promise<void> {
    await restore(this.kali);
    await this.recorder.remove();
    await putBackOther(this.recorder, this.kali.container);
  }

  private async startRecorder(image: string, sshPort: number, replacesAptl: boolean): Promise<void> {
    const { engine, kali, recorder } = this;
    const variables = {
      // APTL's own wrapper does not wait for a command's background jobs.
      APTL_CAPTURE_CLOSE_ON_EXIT: String(replacesAptl),
      ...this.given.variables,
      APTL_CAPTURE_SSH_PORT: String(sshPort),
      APTL_CAPTURE_EXPOSURES: this.exposures.join(),
    };
    await recorder.startWitness(engine, image, variables);
    const namesake = await inspect(recorder.sidecar);
    if (namesake && !recorder.isOwn(namesake)) await setAside(namesake);
    await recorder.startSidecar(engine, image, variables, kali.container);
  }
}

/** Starts recording a running container, or brings an earlier attach up to date. */
export async function attach(name: string, users?: string[]): Promise<Attachment> {
  const engine = await askEngine();
  const kali = await findKali(name);
  const steps = new Attach(engine, kali, users);
  const image = await ensureImage();
  const isRepeat = (await kali.progress()) === 'applied';
  try {
    return await steps.run(image);
  } catch (error) {
    // An earlier attach that works is not taken down because a repeat failed.
    if (!isRepeat)
      await steps.rollBack().catch((cause) => say(`${messageOf(cause)}; run \`aptl-capture detach ${kali.name}\``));
    throw error;
  }
}
