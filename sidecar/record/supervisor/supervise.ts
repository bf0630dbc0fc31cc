import { writeSync } from 'node:fs';
import { execa } from 'execa';
import { EXIT_USAGE } from '../../base/errors.js';
import { Watchdog } from '../../base/clock.js';
import type { Logger } from '../../base/log.js';
import { Service, stopRequested, type Child } from './service.js';

/** A child exits with these to end the container, and not to be restarted in it. */
export const EXIT_REJOIN = 75;
export const EXIT_CANNOT_START = 78;

/** Node sizes its young generation by the host's memory, and a busy child would grow it to most of its container's. */
export const SMALL_HEAP = '--max-semi-space-size=4';

const HEARTBEAT_FD = 3;
const HEARTBEAT_MS = 250;
/** Sessions must go on within 3 s of a hang. */
const HANG_LIMIT_MS = 2000;
const BOOT_LIMIT_MS = 20_000;
/**
 * How long a container is given to stop. The sidecar has Docker's default. The kernel waits for every core as it removes
 * each audit rule, which on a busy host takes the witness longer than that.
 */
export const STOP_SECONDS = { sidecar: 10, witness: 60 };
const SPARE_SECONDS = 2;

/** For a supervised child: shows the supervisor that the main thread is running. Settles if the supervisor is gone. */
export function startHeartbeat(): Promise<string> {
  return new Promise((resolve) => {
    const beat = (): void => {
      try {
        writeSync(HEARTBEAT_FD, '.');
      } catch {
        resolve('the loss of its supervisor');
      }
    };
    beat();
    setInterval(beat, HEARTBEAT_MS);
  });
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, 'SIGKILL');
  } catch {
    // The group is already empty.
  }
}

/** Runs a daemon as a child, until a signal or a final exit. Returns the status to exit with. */
export async function supervise(name: keyof typeof STOP_SECONDS, log: Logger, onDown?: () => void): Promise<number> {
  const [verb, graceMs] = [`${name}-daemon`, (STOP_SECONDS[name] - SPARE_SECONDS) * 1000];
  let status = 0;
  const start = (): Child => {
    const stdio = ['ignore', 'inherit', 'inherit', 'pipe'] as const;
    const options = { stdio, detached: true, buffer: false, reject: false } as const;
    const child = execa(process.execPath, [SMALL_HEAP, process.argv[1]!, verb], options);
    let watchdog = new Watchdog(BOOT_LIMIT_MS, () => service.killHung());
    child.stdio[HEARTBEAT_FD].on('data', () => {
      watchdog.cancel();
      watchdog = new Watchdog(HANG_LIMIT_MS, () => service.killHung());
    });
    child.once('exit', () => {
      watchdog.cancel();
      // The child's own children, such as tcpdump, must not go on beside those of its replacement.
      killGroup(child.pid);
    });
    return child;
  };
  const onExit = ({ exitCode }: Awaited<Child>): boolean => {
    if (exitCode === EXIT_CANNOT_START) status = 1;
    else onDown?.();
    if (exitCode === EXIT_REJOIN || exitCode === EXIT_USAGE) status = exitCode;
    return status === 0;
  };
  const service: Service = new Service({ name: verb, start, onExit, graceMs }, log);
  await Promise.race([service.finished, stopRequested().then(() => service.stop().then(onDown))]);
  return status;
}
