import { posix } from 'node:path';
import { EXPOSURES, type Exposure } from '../../evidence/exposures.js';
import { PATHS } from '../../base/paths.js';
import type { Container } from './docker.js';

const ENGINE_SOCKET = /\/(docker|containerd|podman|crio)(\.proxy|\.raw)?\.sock$/;
const DISK_OR_MEMORY = /^\/dev(\/?$|\/(k?mem|port|[shv]d[a-z]|xvd|nvme|mmcblk|dm-|mapper|md|loop|disk))/;
/** Whoever can write these, or the right file in them, runs code on the host. */
const HOST_SYSTEM = [
  '/proc',
  '/sys',
  '/boot',
  '/etc',
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/root/.ssh',
  '/var/spool/cron',
];

const isWithin = (path: string, folder: string): boolean => !posix.relative(folder, path).startsWith('..');

function reachesHost({ Type, Source, RW }: Container['Mounts'][number], engineFolder: string): boolean {
  if (Type !== 'bind' || ENGINE_SOCKET.test(Source)) return false;
  // Even a read-only mount of these is enough: it can read the evidence, or connect to the engine's socket in /run.
  const engine = engineFolder || '/var/lib/docker';
  if (isWithin(Source, engine) || [engine, PATHS.spool, '/run', '/var/run'].some((folder) => isWithin(folder, Source)))
    return true;
  const overlaps = (folder: string): boolean => isWithin(folder, Source) || isWithin(Source, folder);
  return RW && (isWithin('/dev', Source) || HOST_SYSTEM.some(overlaps));
}

/** What a container was given beyond Docker's defaults that lets its root around the recorder. */
export function exposuresOf({ HostConfig: config, Mounts }: Container, engineFolder: string): Exposure[] {
  const added = config.CapAdd.map((name) => name.toUpperCase().replace(/^CAP_/, ''));
  const found: Partial<Record<Exposure, boolean>> = {
    privileged: config.Privileged,
    'engine-socket': Mounts.some(({ Source }) => ENGINE_SOCKET.test(Source)),
    'host-files': Mounts.some((mount) => reachesHost(mount, engineFolder)),
    'host-devices':
      config.Devices.some(({ PathOnHost }) => DISK_OR_MEMORY.test(PathOnHost)) ||
      config.DeviceCgroupRules.some((rule) => /^\s*([ab]|c (1|\*):)/.test(rule)),
    'unmasked-proc':
      !config.Privileged &&
      (config.MaskedPaths?.length === 0 || config.SecurityOpt.some((option) => /^unmask=/.test(option))),
    'host-pids': config.PidMode === 'host',
    'shared-pids': config.PidMode.startsWith('container:'),
    'host-network': config.NetworkMode === 'host',
    'shared-network': config.NetworkMode.startsWith('container:'),
  };
  const isCapability = (name: string): boolean => name === name.toUpperCase();
  return (Object.keys(EXPOSURES) as Exposure[]).filter((name) =>
    isCapability(name) ? added.includes(name) || added.includes('ALL') : found[name],
  );
}
