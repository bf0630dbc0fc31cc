import { execa, type Options, type Result } from 'execa';
import * as z from 'zod';
import { CaptureError } from '../../base/errors.js';
import { parseEngine, type Engine } from '../local/engine.js';

const strings = z.array(z.string()).catch([]);
const text = z.string().catch('');

const Container = z.object({
  Id: z.string(),
  Name: z.string().transform((name) => name.replace(/^\//, '')),
  Image: z.string(),
  State: z.object({
    Running: z.boolean(),
    Paused: z.boolean().catch(false),
    Restarting: z.boolean().catch(false),
    StartedAt: text,
  }),
  Config: z.object({ Labels: z.record(z.string(), z.string()).catch({}) }),
  HostConfig: z.object({
    Privileged: z.boolean().catch(false),
    ReadonlyRootfs: z.boolean().catch(false),
    CapAdd: strings,
    PidMode: text,
    NetworkMode: text,
    Devices: z.array(z.object({ PathOnHost: z.string() })).catch([]),
    DeviceCgroupRules: strings,
    MaskedPaths: z.array(z.string()).nullish(),
    SecurityOpt: strings,
  }),
  Mounts: z.array(z.object({ Type: text, Source: text, Destination: text, RW: z.boolean().catch(true) })).catch([]),
});
export type Container = z.infer<typeof Container>;

type Outcome = Pick<Result<Options>, 'code' | 'shortMessage'> & { stderr?: unknown };

export function dockerFailure(action: string, { code, stderr, shortMessage }: Outcome): CaptureError {
  if (code === 'ENOENT') return new CaptureError('NO_DOCKER', 'the docker command is not installed: install it');
  const why = String(stderr ?? '')
    .trim()
    .split('\n')
    .filter((line) => !/^(See|Run) 'docker|^$/.test(line))
    .at(-1);
  // The runtime in a container ends its own errors with their code.
  const [, own, ownCode = 'DOCKER_FAILED'] = /^aptl-capture: (.*?)(?: \[([A-Z_]+)\])?$/.exec(why ?? '') ?? [];
  return new CaptureError(ownCode, `cannot ${action}: ${own ?? why ?? shortMessage}`);
}

/** Gives the output. `action` completes "cannot ..." in the error. */
export async function docker(action: string, args: string[], input = ''): Promise<string> {
  const result = await execa('docker', args, { input, reject: false });
  if (result.failed) throw dockerFailure(action, result);
  return result.stdout;
}

export async function askEngine(): Promise<Engine> {
  const result = await execa('docker', ['info', '--format', '{{json .}}'], { reject: false });
  const engine = parseEngine(result.stdout ?? '');
  if (engine) return engine;
  if (result.code === 'ENOENT') throw dockerFailure('', result);
  throw new CaptureError('NO_ENGINE', 'the container engine does not answer: start it, or set DOCKER_HOST');
}

/** Undefined if there is none. The engine is known to answer, so the wording of its refusal does not matter. */
export async function inspect(container: string): Promise<Container | undefined> {
  const { failed, stdout } = await execa('docker', ['container', 'inspect', '--', container], { reject: false });
  return failed ? undefined : z.array(Container).parse(JSON.parse(stdout))[0];
}

export const isUp = ({ State }: Container): boolean => State.Running && !State.Paused && !State.Restarting;
