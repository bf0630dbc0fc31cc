import type { EngineFacts, HostFacts, NoEngine } from './facts.js';
import { fail, isWsl, LEAVE_NESTING, NESTED, ok, warn, type Check } from './check.js';

const NO_ENGINE: Record<NoEngine, Check> = {
  'not-installed': fail(
    'the docker command is not installed',
    "install Docker, or its client and compose plugin with DOCKER_HOST set to Podman's socket",
  ),
  denied: fail("this user may not use the engine's socket", 'join the group docker, or use sudo'),
  silent: fail('the engine does not answer', 'start it, or set DOCKER_HOST'),
};

type EngineChecks = { engine: Check; 'engine audit'?: Check; isolation?: Check };

/** `engine audit` is present only where the engine's witness would fare differently from one on this host. */
export function checkEngine({ engine }: HostFacts): EngineChecks {
  if (typeof engine === 'string') return { engine: NO_ENGINE[engine] };
  const name = `${engine.name} ${engine.version}`;
  if (!engine.compose) return { engine: fail(`${name} lacks Docker's compose plugin`, 'install it') };
  if (engine.remapsUsers) {
    const detail = `${name} has userns-remap, under which it does not start a witness`;
    return { engine: fail(detail, 'take userns-remap out of daemon.json, or use another engine') };
  }
  const audit = checkEngineAudit(engine);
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

function checkEngineAudit({ name, rootless, elsewhere, kernel }: EngineFacts): Check | undefined {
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
