import { readdirSync, readFileSync } from 'node:fs';

export interface Process {
  pid: number;
  name: string;
  parent: number;
  session: number;
}

export function listProcesses(): Process[] {
  return readdirSync('/proc').flatMap((entry) => {
    try {
      // The name may hold any character, so the last parenthesis ends it.
      const [, pid, name, parent, session] = /^(\d+) \((.*)\) \S (\d+) \d+ (\d+)/s.exec(
        readFileSync(`/proc/${Number(entry)}/stat`, 'utf8'),
      )!;
      return { pid: Number(pid), name: name!, parent: Number(parent), session: Number(session) };
    } catch {
      // It is no process, or has just exited.
      return [];
    }
  });
}

/** Whether a process runs in another container, or on the host. Anyone may read its mounts. */
export function hasOtherRoot(pid: number): boolean {
  const rootOf = (name: number | 'self'): string | undefined =>
    /^\d+ \d+ (\S+ \S+) \/ /m.exec(readFileSync(`/proc/${name}/mountinfo`, 'latin1'))?.[1];
  try {
    return rootOf(pid) !== rootOf('self');
  } catch {
    // It has just exited.
    return false;
  }
}

export function signalEach(chosen: (process: Process) => boolean, signal: NodeJS.Signals): void {
  for (const { pid } of listProcesses().filter(chosen)) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has just exited.
    }
  }
}
