import { reap, spawn, type ExitStatus, type Program } from '../../sidecar/linux/process.js';

const ENOENT = 2;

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
  // Node sets up its signal handling while the shell starts. One that is already gone would send no signal.
  process.on('SIGCHLD', check);
  void Promise.resolve().then(check);
  return pid;
}
