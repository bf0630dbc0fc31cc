import { execa } from 'execa';
import { statusOfSignal } from '../../base/exit-status.js';
import type { RunningLab } from './lab.js';
import { say } from './say.js';

/** How long a command may take to obey the signal that stopped the lab. */
const GRACE_MS = 5000;

/** Runs a command beside the lab, on this process's terminal, and gives its status as a shell would. */
export async function runBeside(lab: RunningLab, [file, ...args]: [string, ...string[]]): Promise<number> {
  const child = execa(file, args, { env: lab.env, stdio: 'inherit', reject: false, cleanup: false });
  void lab.interrupted.then((signal) => {
    child.kill(signal);
    setTimeout(() => child.kill('SIGKILL'), GRACE_MS).unref();
  });
  const { exitCode, signal, code } = await child;
  if (signal) return statusOfSignal(signal as NodeJS.Signals);
  if (exitCode !== undefined) return exitCode;
  say(`cannot run ${file} (${code})`);
  return code === 'ENOENT' ? 127 : 126;
}
