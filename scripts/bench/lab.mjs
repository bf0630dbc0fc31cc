// One lab, and one user whose ForceCommand picks the recorder, so that all of them share an SSH connection.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, startLab } from '../../test/fixtures/lab.js';

const COMMAND = '"$SSH_ORIGINAL_COMMAND"';
const RECORDERS = {
  ours: '/opt/aptl-capture/bin/wrapper',
  plain: `bash -c ${COMMAND}`,
  script: `env SHELL=/bin/bash script -qfe --log-io /tmp/peer.io --log-timing /tmp/peer.timing -c ${COMMAND}`,
  tlog: `tlog-rec --log-input --file-path=/tmp/peer.tlog bash -c ${COMMAND}`,
};
// Debian 13 has no tlog, so that comes from Debian 12.
const INSTALL_PEERS = `head -1 /etc/apt/sources.list | sed s/trixie/bookworm/ > /etc/apt/sources.list.d/bookworm.list
  apt-get update -qq && apt-get install -qq -y --no-install-recommends tlog laurel
  install -m 664 -g utmp /dev/null /run/utmp`;

/** Only this step uses the host's network, and it ends before anything is measured. */
async function installPeers(lab) {
  const root = `/proc/${lab.pid('kali')}/root`;
  const hosts = readFileSync(`${root}/etc/hosts`);
  for (const file of ['/etc/resolv.conf', '/etc/hosts']) copyFileSync(file, root + file);
  await run('nsenter', ['--target', lab.pid('kali'), '--mount', '--pid', '--root', 'sh', '-ec', INSTALL_PEERS], {
    reject: true,
  });
  writeFileSync(`${root}/etc/hosts`, hosts);
  writeFileSync(`${root}/etc/resolv.conf`, '');
}

/** Rises with each loss. The number of gaps alone would not: a loss within a second of another joins its gap. */
export const lossIn = (metrics) =>
  [...metrics.matchAll(/^aptl_capture_(?:gaps|lost)_total\S+ (\d+)/gm)].reduce((sum, [, n]) => sum + Number(n), 0);

export async function startBenchLab({ scratch, ...owner }) {
  const lab = await startLab(owner);
  await installPeers(lab);
  const cases = Object.entries(RECORDERS).map(([name, command]) => `${name}) exec ${command};;`);
  await lab.addUser('bench', `case $APTL_TRACE_ID in ${cases.join(' ')} esac`);
  await lab.inContainer('kali', ['sh', '-ec', 'usermod --shell /bin/sh bench; rm /home/bench/.bashrc'], {
    reject: true,
  });
  const master = ['-F', lab.sshConfig, '-o', 'LogLevel=QUIET', '-l', 'bench', '-S', join(scratch, 'mux')];
  await run('ssh', [...master, '-MNf', 'kali'], { stdio: 'ignore', reject: true });
  owner.teardown(() => run('ssh', [...master, '-O', 'exit', 'kali']));

  let count = 0;
  const idsFor = (recorder) => ({ run: 'bench', session: `s${++count}`, trace: recorder });
  const connection = await lab.connect({ user: 'bench' });
  const cli = async (...args) => (await lab.cli(...args)).stdout;
  return {
    lab,
    /** OpenSSH's client, for bulk data: ssh2 would be the bottleneck. */
    ssh(recorder, command, { pty, ...options } = {}) {
      const { run: APTL_RUN_ID, session: APTL_SESSION_ID } = idsFor(recorder);
      const env = { APTL_RUN_ID, APTL_SESSION_ID, APTL_TRACE_ID: recorder };
      return run('ssh', [...master, pty ? '-tt' : '-T', 'kali', command], { env, ...options });
    },
    /** ssh2, for latency: no client process has to start. */
    exec: (recorder, command, options) => connection.exec(command, { ...options, ids: idsFor(recorder) }),
    loss: async () => lossIn(await cli('metrics')),
    async tidy() {
      await cli('prune', '--older-than', '0s');
      await lab.inContainer('kali', ['sh', '-c', 'rm -f /tmp/peer.*']);
    },
  };
}

export const NO_IMAGES = 'not measured: it needs an engine, and `make images`';
export const hasImages = async () => !(await run('docker', ['image', 'inspect', 'aptl-capture'])).failed;
