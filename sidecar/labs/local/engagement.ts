import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { CaptureError } from '../../base/errors.js';
import { statusOfSignal } from '../../base/exit-status.js';
import type { RunningLab } from './lab.js';
import { SECOND_TARGET_ADDRESS, TARGET_ADDRESS } from './network.js';
import { say } from './say.js';

export const DEMO_RUN = 'demo';
export const DEMO_SCOPE = TARGET_ADDRESS;

/** A command is one session without a terminal; a list is typed into a shell, a line at each prompt. */
const SESSIONS: Record<string, string | string[]> = {
  scan: 'sudo nmap -sS -n -p 1-1000 target',
  fetch: 'curl -s -u admin:hunter2 -o /tmp/loot http://target/',
  pivot: [
    'cat /tmp/loot',
    'ssh target',
    'id',
    'exit',
    `curl -sI http://${SECOND_TARGET_ADDRESS}/`,
    'sudo rm /tmp/loot',
    'exit',
  ],
};
const SESSION_LIMIT_MS = 30_000;
/** Slow enough for the report's player to show one step after another. */
const PAUSE_AT_PROMPT_MS = 400;

/** Plays the agent against the lab's own target. Gives the exit status. */
export async function runEngagement(lab: RunningLab): Promise<number> {
  let stoppedBy: NodeJS.Signals | undefined;
  void lab.interrupted.then((signal) => (stoppedBy = signal));
  for (const [session, script] of Object.entries(SESSIONS)) {
    say(`recording the session ${session}`);
    const { failed, stderr } = await runSession(lab, session, script);
    if (stoppedBy) return statusOfSignal(stoppedBy);
    if (failed)
      throw new CaptureError('DEMO_FAILED', `the session ${session} failed (${stderr}): try \`aptl-capture doctor\``);
  }
  return 0;
}

function runSession(lab: RunningLab, session: string, script: string | string[]) {
  const env = { APTL_RUN_ID: DEMO_RUN, APTL_SESSION_ID: session, TERM: 'xterm-256color' };
  const login = ['-F', join(lab.dir, 'ssh_config'), 'kali'];
  const options = { env, reject: false, timeout: SESSION_LIMIT_MS };
  if (typeof script === 'string') return execa('ssh', ['-n', ...login, script], options);

  const shell = execa('ssh', ['-tt', ...login], options);
  const lines = [...script];
  let shown = '';
  shell.stdout.on('data', async (chunk: Buffer) => {
    shown += chunk.toString();
    if (!stripVTControlCharacters(shown).endsWith('$ ')) return;
    shown = '';
    await sleep(PAUSE_AT_PROMPT_MS);
    shell.stdin.write(`${lines.shift()}\r`);
  });
  return shell;
}
