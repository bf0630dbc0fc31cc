import type { Command } from 'commander';
import { probeSshd, readReadyFile, wrapperIsExecutable } from '../../../kali/service/readiness.js';
import { announce } from '../../channel/protocol/announce.js';
import { parseSettings } from '../../options/settings.js';

export function define(command: Command): void {
  command.action(async () => {
    const { sshPort, socket } = parseSettings(process.env);
    const [sshd, sidecar] = await Promise.all([probeSshd(sshPort), announce(socket)]);
    const marker = readReadyFile();
    const checks = {
      boot: marker === undefined ? 'not finished' : 'ok',
      sshd,
      wrapper: !wrapperIsExecutable() ? 'not executable' : marker?.includes('wrapper=degraded') ? 'not in use' : 'ok',
    };
    const ready = Object.values(checks).every((state) => state === 'ok');
    const lines = Object.entries({ ...checks, sidecar: sidecar ? 'answers' : 'does not answer' });
    console.log(
      [!ready ? 'failed' : sidecar ? 'ready' : 'degraded', ...lines.map((line) => line.join(': '))].join('\n'),
    );
    // A recorder that is away must not take the lab from its clients.
    process.exitCode = ready ? 0 : 1;
  });
}
