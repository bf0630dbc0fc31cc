import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { execa } from 'execa';
import { DEFAULT_SSHD } from '../../../kali/install/sshd-settings.js';
import { installKeys } from '../../../kali/service/keys.js';
import { Sshd } from '../../../kali/service/sshd.js';
import type { Logger } from '../../base/log.js';
import { stopRequested } from '../../record/supervisor/service.js';

export const TARGET_READY_FILE = '/run/aptl-target-ready';

const USER = 'labadmin';
const PAGE = `<!doctype html>\n<title>target</title>\n<p>This is the lab's target. Its administrator is ${USER}.</p>\n`;
/** The local lab's target shares its root with Kali, so it reads none of that configuration. */
const SSHD = {
  ...DEFAULT_SSHD,
  configFile: '/dev/null',
  args: ['-o', 'PasswordAuthentication=no', '-o', 'Subsystem=sftp internal-sftp'],
};

/** Serves a page on port 80 and SSH on 22, until a signal. */
export async function serveTarget(log: Logger): Promise<void> {
  const stopped = stopRequested();
  // It exists already when Docker starts the container again.
  await execa('useradd', ['--create-home', '--shell', '/bin/bash', '--password', '*', USER], { reject: false });
  await installKeys(USER, log);
  const sshd = await Sshd.start(22, SSHD, USER, log);
  const web = createServer((request, response) => {
    request.resume().on('end', () => {
      if (request.url === '/') response.setHeader('content-type', 'text/html').end(PAGE);
      else response.writeHead(404).end('Not found\n');
    });
  });
  await once(web.listen(80), 'listening');
  writeFileSync(TARGET_READY_FILE, 'ready\n');
  await stopped;
  web.close().closeAllConnections();
  await sshd.stop();
}
