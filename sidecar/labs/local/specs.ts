// The local lab's counterpart of compose/compose.yaml: the same containers, mounts and capabilities.
import { chmodSync, chownSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KEYS_FOLDER } from '../../../kali/service/keys.js';
import type { Capability } from '../../linux/namespaces.js';
import { PATHS } from '../../base/paths.js';
import type { Settings } from '../../options/settings.js';
import type { ContainerSpec } from './container.js';
import { privateFolder, type Folders } from './folders.js';
import type { Network } from './network.js';

const SSHD_CAPABILITIES: Capability[] = [
  'AUDIT_WRITE',
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'KILL',
  'SETGID',
  'SETUID',
  'SYS_CHROOT',
];
const OTHER_DOCKER_DEFAULTS: Capability[] = ['FSETID', 'MKNOD', 'NET_BIND_SERVICE', 'NET_RAW', 'SETFCAP', 'SETPCAP'];
const KALI_UID = 1000;
const HOST_ROOT = '/host';

export const adminSocketOf = ({ run }: Folders): string => join(run, 'admin/admin.sock');

function variables(wanted: RegExp): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env as Record<string, string>).filter(([name]) => wanted.test(name)),
  );
}

export function containerSpecs(
  folders: Folders,
  network: Network,
  settings: Settings,
): Record<'kali' | 'target' | 'sidecar' | 'witness', ContainerSpec> {
  const spool = { from: privateFolder(settings.spool), target: settings.spool };
  const socket = { from: privateFolder(join(folders.run, 'socket')), target: dirname(settings.socket) };
  chmodSync(socket.from, 0o755);
  const operations = privateFolder(join(folders.run, 'operations'));
  chownSync(operations, KALI_UID, KALI_UID);
  const keys = (name: string) => ({ from: join(folders.run, 'keys', name), target: KEYS_FOLDER });
  const hostLogs = [settings.hostAuditLog, settings.hostPacct].map(dirname).filter(existsSync);

  return {
    kali: {
      name: 'kali',
      verb: 'kali',
      hostname: 'kali',
      network: network.kali,
      capabilities: [...SSHD_CAPABILITIES, ...OTHER_DOCKER_DEFAULTS, 'NET_ADMIN'],
      mayGainPrivileges: true,
      binds: [socket, keys('kali'), { from: operations, target: '/home/kali/operations', writable: true }],
      env: variables(/^APTL_CAPTURE_(SOCKET|SSH_PORT|ALLOW_FORWARDING|LOG_LEVEL)$/),
    },
    target: {
      name: 'target',
      verb: 'lab-target',
      hostname: 'target',
      network: network.target,
      capabilities: SSHD_CAPABILITIES,
      binds: [keys('target')],
      env: {},
    },
    sidecar: {
      name: 'sidecar',
      verb: 'sidecar',
      hostname: 'kali',
      network: network.kali,
      capabilities: ['NET_RAW', 'SETGID'],
      binds: [
        spool,
        { ...socket, writable: true },
        { from: join(folders.lab, 'captures'), target: settings.root, writable: true },
        { from: join(folders.lab, 'state'), target: settings.state, writable: true },
        { from: privateFolder(dirname(adminSocketOf(folders))), target: dirname(PATHS.adminSocket), writable: true },
      ],
      env: variables(/^APTL_CAPTURE_(?!ADMIN_SOCKET$)|^KUBERNETES_SERVICE_HOST$/),
    },
    witness: {
      name: 'witness',
      verb: 'witness',
      hostname: 'witness',
      network: network.witness,
      sharesHostPids: true,
      capabilities: ['AUDIT_CONTROL', 'AUDIT_WRITE', 'SYS_PACCT'],
      binds: [{ ...spool, writable: true }, ...hostLogs.map((from) => ({ from, target: HOST_ROOT + from }))],
      env: { ...variables(/^APTL_CAPTURE_(?!PROFILE$)/), APTL_CAPTURE_HOST_ROOT: HOST_ROOT },
    },
  };
}
