import type { Command } from 'commander';
import { probeSshd, readReadyFile, wrapperIsExecutable } from '../../../kali/service/readiness.js';
import { announce } from '../../channel/protocol/announce.js';
import { parseSettings } from '../../options/settings.js';

export function define(command: Command): void {
  command.action(async () => {
    const { sshPort, socket } = parseSettings(process.env);
    const [sshd, sidecar] = await Promise.all([probeSshd(sshPort), announce(socket)]);
    const readyFile = readReadyFile();
    const checks = {
      boot: readyFile === undefined ? 'not finished' : 'ok',
      sshd,
      wrapper: !wrapperIsExecutable()
        ? 'not executable'
        : readyFile?.includes('wrapper=degraded')
          ? 'not in use'
          : 'ok',
    };
    const ready = Object.values(checks).every((state) => state === 'ok');
    const lines = Object.entries({ ...checks, sidecar: sidecar ? 'answers' : 'does not answer' });
    console.log(
      [!ready ? 'failed' : sidecar ? 'ready' : 'degraded', ...lines.map((line) => line.join(': '))].join('\n'),
    );
    // Kali stays healthy while the sidecar is away, so that clients can still log in.
    process.exitCode = ready ? 0 : 1;
  });
}
