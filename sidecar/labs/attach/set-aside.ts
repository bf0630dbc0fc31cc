// Another recorder's container may have the name that the sidecar needs. Attach renames it, and the new name holds
// all that detach needs to put it back.
import { docker, inspect, isUp, type Container } from './docker.js';

export interface SetAside {
  name: string;
  wasRunning: boolean;
}

/** It goes on running under its new name, until `stopSetAside`. */
export async function setAside(other: Container): Promise<void> {
  const name = `${other.Name}.aside-${other.State.Running ? 'running' : 'stopped'}-${other.Id.slice(0, 12)}`;
  await docker(`rename ${other.Name}`, ['rename', other.Id, name]);
}

/** There are several if a lab was made and attached more than once. Docker lists the newest first. */
export async function findSetAside(sidecar: string): Promise<SetAside | undefined> {
  const names = (await docker('list the containers', ['ps', '--all', '--format', '{{.Names}}'])).split('\n');
  const name = names.find(
    (each) => each.startsWith(sidecar) && /^\.aside-(running|stopped)-\w+$/.test(each.slice(sidecar.length)),
  );
  return name === undefined ? undefined : { name, wasRunning: name.startsWith(`${sidecar}.aside-running`) };
}

export async function stopSetAside({ name }: SetAside): Promise<void> {
  await docker(`stop ${name}`, ['stop', name]);
}

/** A recorder that shares a container's network can start only while that container runs. */
export async function putBack(
  { name, wasRunning }: SetAside,
  sidecar: string,
  kali: Container | undefined,
): Promise<void> {
  if (await inspect(sidecar)) return;
  await docker(`rename ${name}`, ['rename', name, sidecar]);
  if (wasRunning && kali && isUp(kali)) await docker(`start ${sidecar} again`, ['start', sidecar]);
}
