import { ENOENT } from '../../sidecar/linux/libc.js';
import { reap, spawn, type ExitStatus, type Program } from '../../sidecar/linux/process.js';

/** Starts the shell, and returns its pid. One that cannot start counts as having exited with 126 or 127. */
export function startShell(
  program: Program,
  stdio: string | number[],
  events: { unstartable(text: string): void; exited(status: ExitStatus): void },
): number | undefined {
  const pid = spawn(program, stdio);
  if (pid < 0) {
    events.unstartable(
      `cannot run ${JSON.stringify(program.file)}: ${pid === -ENOENT ? 'not found' : `errno ${-pid}`}`,
    );
    setImmediate(() => events.exited({ code: pid === -ENOENT ? 127 : 126, signal: null }));
    return undefined;
  }
  const check = (): void => {
    const status = reap(pid);
    if (status) events.exited(status);
  };
  // The handler is set up after the spawn, so that the two overlap. A shell may exit before that, so look once as well.
  process.on('SIGCHLD', check);
  void Promise.resolve().then(check);
  return pid;
}
