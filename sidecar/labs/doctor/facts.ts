// What `doctor` learns of a host. Learning it changes nothing there.
import { release } from 'node:os';
import { execa } from 'execa';
import { koffi, nodePty } from '../../linux/addons.js';
import type { Settings } from '../../options/settings.js';
import { isRemote, parseEngine, type Engine } from '../local/engine.js';
import type { LinuxFacts } from './linux-facts.js';

export interface EngineFacts extends Engine {
  /** It runs under another kernel than this one: on a remote host, or in a virtual machine. */
  elsewhere: boolean;
  /** podman-compose does not count: it cannot start the lab. */
  compose: boolean;
}

export type NoEngine = 'not-installed' | 'denied' | 'silent';

export interface HostFacts {
  engine: EngineFacts | NoEngine;
  /** A string says why there are no facts. Such a system cannot run a local lab either. */
  linux: LinuxFacts | string;
}

const ENGINE_LIMIT_MS = 10_000;
const SYSTEMS: Record<string, string> = { darwin: 'macOS', win32: 'Windows' };

export async function gatherFacts(settings: Settings): Promise<HostFacts> {
  const engine = await askEngine();
  if (process.platform !== 'linux')
    return { engine, linux: `this is ${SYSTEMS[process.platform] ?? process.platform}` };
  try {
    for (const load of [koffi, nodePty]) load();
  } catch {
    return { engine, linux: 'its addons do not load here' };
  }
  // Imported only now, because it loads koffi.
  const { linuxFacts } = await import('./linux-facts.js');
  const dataFolder = typeof engine === 'string' || engine.elsewhere ? undefined : engine.dataFolder;
  return { engine, linux: linuxFacts(settings, dataFolder) };
}

async function askEngine(): Promise<HostFacts['engine']> {
  const docker = execa({ reject: false, timeout: ENGINE_LIMIT_MS, stdin: 'ignore' });
  const [info, compose] = await Promise.all([
    docker`docker info --format ${'{{json .}}'}`,
    docker`docker compose version`,
  ]);
  if (info.code === 'ENOENT') return 'not-installed';
  const engine = parseEngine(info.stdout);
  // Some clients put the error in their JSON, and others on stderr.
  if (!engine) return /permission denied/i.test(`${info.stdout} ${info.stderr}`) ? 'denied' : 'silent';
  const elsewhere = engine.kernel !== release() || engine.name === 'Docker Desktop' || isRemote();
  return { ...engine, elsewhere, compose: !compose.failed && !compose.stdout.includes('podman-compose') };
}
