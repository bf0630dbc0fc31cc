// What depends on the container engine. compose/up.sh makes the same choices, for hosts without Node.
import * as z from 'zod';
import { PATHS } from '../../base/paths.js';

export interface Engine {
  name: 'Docker' | 'Docker Desktop' | 'Podman';
  version: string;
  kernel: string;
  dataFolder: string;
  rootless: boolean;
  /** Docker's userns-remap, under which no container may share the host's PID namespace. */
  remapsUsers: boolean;
  selinux: boolean;
}

const text = z.string().catch('');
const flag = z.boolean().catch(false);

/** Docker's API, which Podman also serves. An engine that does not answer leaves the version empty. */
const DockerInfo = z
  .object({
    ServerVersion: z.string().min(1),
    KernelVersion: text,
    OperatingSystem: text,
    DockerRootDir: text,
    InitBinary: text,
    ProductLicense: text,
    SecurityOptions: z.array(z.string()).catch([]),
  })
  .transform((info): Engine => {
    const has = (option: string) => info.SecurityOptions.some((one) => one.split(',').includes(`name=${option}`));
    // Docker's client drops the fields that Podman adds, and Podman names itself in no other.
    const isPodman = info.ProductLicense === 'Apache-2.0' && !info.InitBinary;
    return {
      name: isPodman ? 'Podman' : /docker desktop/i.test(info.OperatingSystem) ? 'Docker Desktop' : 'Docker',
      version: info.ServerVersion,
      kernel: info.KernelVersion,
      dataFolder: info.DockerRootDir,
      // Before 4.6, only the place of its storage shows that Podman is rootless.
      rootless: has('rootless') || info.DockerRootDir.includes('/.local/share/containers/'),
      remapsUsers: has('userns'),
      selinux: has('selinux'),
    };
  });

/** What `docker` prints where it is Podman under that name. */
const PodmanInfo = z
  .object({
    host: z.object({ kernel: text, security: z.object({ rootless: flag, selinuxEnabled: flag }) }),
    store: z.object({ graphRoot: text }),
    version: z.object({ Version: z.string() }),
  })
  .transform(({ host, store, version }): Engine => ({
    name: 'Podman',
    version: version.Version,
    kernel: host.kernel,
    dataFolder: store.graphRoot,
    rootless: host.security.rootless,
    remapsUsers: false,
    selinux: host.security.selinuxEnabled,
  }));

/** Reads the output of `docker info --format '{{json .}}'`. Undefined if no engine answered. */
export function parseEngine(json: string): Engine | undefined {
  try {
    return z.union([DockerInfo, PodmanInfo]).parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** `private_spool` of compose/compose.yaml. */
const SPOOL_VOLUME = 'aptl-capture-spool';

/**
 * Which file of compose/mounts/ applies. Plain `docker compose up` takes `no-host` for every engine on macOS, so this
 * does too: labs can share a witness only if they have the same spool.
 */
export function mountsName({ name, rootless }: Engine, env = process.env): string {
  const onMac = env.__CF_USER_TEXT_ENCODING && !isRemote(env);
  return env.APTL_MOUNTS || (name === 'Docker Desktop' || rootless || onMac ? 'no-host' : 'host');
}

export const isRemote = (env = process.env): boolean => /^(ssh|tcp):/.test(env.DOCKER_HOST ?? '');

/** The `--volume` values that give the sidecar and the witness the same mounts as the file in compose/mounts/. */
export function recorderMounts(engine: Engine, env = process.env): Record<'sidecar' | 'witness', string[]> {
  const bindsHost = mountsName(engine, env) === 'host';
  const folderOrVolume = env.APTL_SPOOL || (bindsHost ? PATHS.spool : SPOOL_VOLUME);
  const spool = `${folderOrVolume === 'private_spool' ? SPOOL_VOLUME : folderOrVolume}:${PATHS.spool}`;
  return { sidecar: [`${spool}:ro`], witness: [spool, ...(bindsHost ? ['/var/log:/host/var/log:ro'] : [])] };
}

/** A rootless engine may not mount /proc in the host's PID namespace. Its witness runs only to say why it is refused. */
export const witnessPidFlags = ({ rootless }: Engine): string[] => (rootless ? [] : ['--pid=host']);
