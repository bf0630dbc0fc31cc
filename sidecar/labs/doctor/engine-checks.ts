import type { EngineFacts, HostFacts, NoEngine } from './facts.js';
import { fail, isWsl, LEAVE_NESTING, NESTED, ok, warn, type Verdict } from './verdict.js';

const NO_ENGINE: Record<NoEngine, Verdict> = {
  'not-installed': fail(
    'the docker command is not installed',
    "install Docker, or its client and compose plugin with DOCKER_HOST set to Podman's socket",
  ),
  denied: fail("this user may not use the engine's socket", 'join the group docker, or use sudo'),
  silent: fail('the engine does not answer', 'start it, or set DOCKER_HOST'),
};

type EngineVerdicts = { engine: Verdict; 'engine audit'?: Verdict; isolation?: Verdict };

/** `engine audit` is there only if the checks of this host's kernel do not speak for the engine's witness. */
export function checkEngine({ engine }: HostFacts): EngineVerdicts {
  if (typeof engine === 'string') return { engine: NO_ENGINE[engine] };
  const name = `${engine.name} ${engine.version}`;
  if (!engine.compose) return { engine: fail(`${name} lacks Docker's compose plugin`, 'install it') };
  if (engine.remapsUsers) {
    const detail = `${name} has userns-remap, under which it does not start a witness`;
    return { engine: fail(detail, 'take userns-remap out of daemon.json, or use another engine') };
  }
  const audit = witnessOf(engine);
  return {
    engine: ok(engine.selinux ? `${name}, with SELinux: Kali is confined, and the recorder is not` : name),
    ...(audit && { 'engine audit': audit }),
    ...(engine.name === 'Podman' && {
      isolation: warn(
        "Podman gives this host an address on Kali's networks, where the agent can reach its services",
        "bind those to loopback, or refuse Podman's bridges in the host's firewall",
      ),
    }),
  };
}

function witnessOf({ name, rootless, elsewhere, kernel }: EngineFacts): Verdict | undefined {
  if (rootless) {
    return fail(
      'the engine is rootless, so the kernel refuses its witness',
      'use a rootful engine, or start with `make up` to record without audit and pacct',
    );
  }
  if (isWsl(kernel)) return fail(`WSL2 runs the engine ${NESTED}`, LEAVE_NESTING);
  if (!elsewhere) return undefined;
  return warn(
    'the engine runs on another kernel, which cannot be checked from here',
    `${name === 'Docker Desktop' ? 'start with `make up`, and ' : ''}read \`aptl-capture health\` in the sidecar`,
  );
}
