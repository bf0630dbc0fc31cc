import { readFileSync } from 'node:fs';
import { close } from '../../sidecar/linux/descriptors.js';
import { connectTo, peerOf } from '../../sidecar/linux/socket.js';
import { isAbstract } from '../../sidecar/base/paths.js';
import { hasOtherRoot } from '../service/processes.js';

const MAX_SPARE_NAMES = 64;

export interface SidecarAddress {
  socket: string;
  /** Kali is in the host's PID namespace, where the sidecar has a pid too. */
  seesHostPids?: boolean;
}

function connectOutside(name: string, seesHostPids = false): number | undefined {
  const fd = connectTo(name);
  if (fd === undefined) return undefined;
  // A listener with a pid is inside Kali, so it is not the sidecar.
  const { pid } = peerOf(fd);
  if (pid === 0 || (seesHostPids && hasOtherRoot(pid))) return fd;
  close(fd);
  return undefined;
}

/** Anyone in Kali can take an abstract name while the sidecar is away. The sidecar then listens at a longer one. */
function spareNames(socket: string): string[] {
  const names = readFileSync('/proc/net/unix', 'latin1').match(/(?<= )@\S+$/gm) ?? [];
  return [...new Set(names.filter((name) => name.startsWith(`${socket}-`)))].slice(0, MAX_SPARE_NAMES);
}

/** A connection to a listener outside Kali. */
export function connectToSidecar({ socket, seesHostPids }: SidecarAddress): number | undefined {
  const fd = connectOutside(socket, seesHostPids);
  if (fd !== undefined || !isAbstract(socket)) return fd;
  for (const name of spareNames(socket)) {
    const spare = connectOutside(name, seesHostPids);
    if (spare !== undefined) return spare;
  }
  return undefined;
}
