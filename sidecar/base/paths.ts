/** Where things are inside the containers, unless a setting says otherwise. */
export const PATHS = {
  captures: '/var/log/aptl/captures',
  state: '/var/lib/aptl-capture/state',
  spool: '/var/lib/aptl-capture/spool',
  socket: '/run/aptl-capture/capture.sock',
  adminSocket: '/run/aptl-capture-admin/admin.sock',
  readyFile: '/run/aptl-kali-capture-ready',
  runtime: '/opt/aptl-capture',
  /** In Kali: what policy decided while the sidecar was away. */
  denials: '/var/spool/aptl-capture',
  /** What `attach` keeps in a container, beside the runtime. */
  attached: '/opt/aptl-capture-attached',
} as const;

export const WRAPPER = `${PATHS.runtime}/bin/wrapper`;

/** An abstract socket has no file. It is reached from anywhere in its network namespace. */
export const isAbstract = (socket: string): boolean => socket.startsWith('@');

/** Kali's health check reaches its sshd from and to this address, which packet capture leaves out. */
export const SSHD_PROBE_ADDRESS = '127.0.0.22';
