import { execa } from 'execa';
import type * as z from 'zod';
import { STAND_IN_CONNECTIONS } from '../../../kali/attach/messages.js';
import { CaptureError } from '../../base/errors.js';
import { PATHS } from '../../base/paths.js';
import { docker, dockerFailure, type Container } from './docker.js';

const { runtime, attached } = PATHS;
const INCOMING = `${attached}/incoming`;
/** This file is in a runtime folder that attach copied in, and not in one that came with the image. */
const ATTACHED_FLAG = `${runtime}/attached`;
/** The container's own variables must not load code into the runtime, or point it elsewhere. */
const WITH_CLEAN_ENV = ['/usr/bin/env', '-i', 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'];

const SWAP_IN = `
  : >${INCOMING}/aptl-capture/attached
  if [ -e ${runtime}/${STAND_IN_CONNECTIONS} ]; then mv ${runtime} ${attached}/stand-in
  elif [ -e ${ATTACHED_FLAG} ]; then mv ${runtime} ${INCOMING}/old; elif [ -e ${runtime} ]; then mv ${runtime} ${attached}/before; fi
  mv ${INCOMING}/aptl-capture ${runtime}
  rm -rf ${INCOMING}`;
const SWAP_OUT = `
  if [ -e ${ATTACHED_FLAG} ]; then rm -rf ${runtime}; fi
  if [ -e ${attached}/before ]; then mv ${attached}/before ${runtime}
  elif [ -e ${attached}/stand-in ] && [ ! -e ${runtime} ]; then mv ${attached}/stand-in ${runtime}; : >${ATTACHED_FLAG}; fi
  rm -rf ${attached}`;

/** The container that is recorded. Everything here runs in it as root. */
export class Kali {
  constructor(readonly container: Container) {}

  get name(): string {
    return this.container.Name;
  }

  async hasBash(): Promise<boolean> {
    return !(await execa('docker', this.asRoot('/bin/bash', '-c', ':'), { input: '', reject: false })).failed;
  }

  /** Whether an attach has begun here, and whether it got as far as reloading sshd. */
  async progress(): Promise<'none' | 'copied' | 'begun' | 'applied'> {
    const tests = { applied: `${attached}/earlier.json`, begun: `${attached}/undo.json`, copied: attached };
    const script = Object.entries(tests).map(([state, path]) => `[ -e ${path} ] && echo ${state} && exit`);
    const state = await this.bash(`look into ${this.name}`, `set +e; ${script.join('; ')}; true`);
    return Object.hasOwn(tests, state) ? (state as keyof typeof tests) : 'none';
  }

  /** The new runtime arrives beside the old, so that a login in between finds a whole one. */
  async copyRuntime(image: string): Promise<void> {
    const action = `copy the runtime into ${this.name}`;
    await this.bash(action, `rm -rf ${INCOMING}; mkdir -p ${INCOMING}`);
    const pack = [
      'run',
      '--rm',
      '--network=none',
      '--log-driver=none',
      '--entrypoint=tar',
      image,
      '-C',
      '/opt',
      '-c',
      'aptl-capture',
    ];
    const packing = execa('docker', pack, { stdin: 'ignore', buffer: { stdout: false }, reject: false });
    const unpacked = await execa('docker', ['cp', '-', `${this.container.Id}:${INCOMING}`], {
      input: packing.stdout,
      reject: false,
    });
    if (unpacked.failed) packing.kill();
    const failed = [unpacked, await packing].find(({ failed }) => failed);
    if (failed) throw dockerFailure(action, failed);
    await this.bash(action, SWAP_IN);
  }

  async removeRuntime(): Promise<void> {
    await this.bash(`remove the runtime from ${this.name}`, SWAP_OUT);
  }

  /** Runs a step of kali/attach/steps.ts. */
  async step<Answer>(action: string, step: string, answer: z.ZodType<Answer>, input: object = {}): Promise<Answer> {
    const args = this.asRoot(...WITH_CLEAN_ENV, `${runtime}/bin/aptl-capture`, 'kali-attach', step);
    const output = await docker(`${action} in ${this.name}`, args, JSON.stringify(input));
    try {
      return answer.parse(JSON.parse(output));
    } catch (cause) {
      throw new CaptureError('BAD_ANSWER', `cannot ${action}: ${this.name} gave an answer that makes no sense`, {
        cause,
      });
    }
  }

  private bash(action: string, script: string): Promise<string> {
    return docker(action, this.asRoot(...WITH_CLEAN_ENV, '/bin/bash', '-ec', `umask 022; ${script}`));
  }

  private asRoot(...argv: string[]): string[] {
    return ['exec', '--interactive', '--user=0:0', '--workdir=/', this.container.Id, ...argv];
  }
}
