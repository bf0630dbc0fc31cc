import { CaptureError } from '../../base/errors.js';
import { harvest, type Harvest } from '../../evidence/harvest/harvest.js';
import { containerOrigin } from '../../evidence/harvest/origin.js';
import { askEngine, inspect, isUp, type Container } from './docker.js';
import { Kali } from './kali.js';
import { Recorder } from './recorder.js';
import { findSetAside, putBack } from './set-aside.js';
import { Undone } from '../../../kali/attach/messages.js';

export interface Detachment {
  container: string;
  /** Null where the sidecar had already been removed. */
  harvest: Harvest | null;
  volume: string;
  /** SSH connections that began while attached. They go on, through a stand-in for the wrapper. */
  lingeringConnections: number;
  /** The name that was given back to another recorder's container, if any. */
  putBack: string | null;
  /** What is left to do, after which detach must be run again. */
  unfinished: string | null;
}

/** Undoes what attach changed in the container. Gives the number of connections that still ask for the wrapper. */
export async function restore(kali: Kali): Promise<number> {
  const progress = await kali.progress();
  const isChanged = progress === 'begun' || progress === 'applied';
  const { lingering } = isChanged ? await kali.step('restore sshd', 'undo', Undone) : { lingering: 0 };
  if (progress !== 'none') await kali.removeRuntime();
  return lingering;
}

export async function putBackOther({ sidecar }: Recorder, kali: Container | undefined): Promise<string | null> {
  const other = await findSetAside(sidecar);
  if (other) await putBack(other, sidecar, kali);
  return other ? sidecar : null;
}

/** sshd is restored first, so that no login finds a wrapper without its sidecar. Nothing is removed unless the harvest worked. */
export async function detach(name: string, stateDir: string): Promise<Detachment> {
  await askEngine();
  const container = await inspect(name);
  const recorder = new Recorder(container?.Name ?? name);
  const kali = container && isUp(container) ? new Kali(container) : undefined;
  const own = await recorder.existing();
  if (own.length === 0 && (!kali || (await kali.progress()) === 'none') && !(await findSetAside(recorder.sidecar))) {
    throw new CaptureError(
      'NOT_ATTACHED',
      `${name} is not attached${container && !kali ? ', or is not running' : ''}: nothing was changed`,
    );
  }

  let unfinished = container && !kali ? `start ${name}, so that its sshd can be restored` : null;
  // Whatever the agent has broken in the container, its evidence is still harvested.
  const lingering = kali
    ? await restore(kali).catch((error: Error) => ((unfinished = `${error.message}; run attach to mend that`), 0))
    : 0;
  await recorder.stop();
  const copied = own.includes(recorder.sidecar)
    ? await harvest(await containerOrigin(recorder.sidecar), {}, stateDir)
    : null;
  if (copied?.failed)
    unfinished = `the harvest failed, so ${recorder.sidecar} is stopped and was not removed: mend the cause`;
  if (!unfinished) await recorder.remove();
  return {
    container: container?.Name ?? name,
    harvest: copied,
    volume: recorder.volumes.evidence,
    lingeringConnections: lingering,
    putBack: unfinished ? null : await putBackOther(recorder, container),
    unfinished,
  };
}
