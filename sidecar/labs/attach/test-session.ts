import { execa } from 'execa';
import { clock } from '../../base/clock.js';
import { CaptureError } from '../../base/errors.js';
import { FILES, SOURCES, type SourceName } from '../../evidence/layout.js';
import { Manifest } from '../../evidence/schema.js';
import { PATHS, SSHD_PROBE_ADDRESS, WRAPPER } from '../../base/paths.js';
import { docker } from './docker.js';

const TEST_RUN = 'aptl-capture-attach';
const KEY = '/tmp/attach-key';
/** Gives each source something to record. The datagram goes to the discard port, on loopback. */
const COMMAND = "/bin/bash -c 'echo recorded; echo >/dev/udp/127.0.0.1/9'; true";
const LOGIN_LIMIT_MS = 30_000;
const SSH_FAILED = 255;

export interface TestSession {
  label: string;
  /** False where sshd would not let the test's key in, so that the wrapper was run directly. */
  throughSshd: boolean;
  /** Null for a source that recorded it, and otherwise the cause. */
  sources: Record<SourceName, string | null>;
}

/** Makes a key whose private half stays in the sidecar's memory. Gives the public half. */
export const makeTestKey = (sidecar: string): Promise<string> =>
  docker('make a test key', [
    'exec',
    sidecar,
    'sh',
    '-ec',
    `rm -f ${KEY}*; ssh-keygen -q -t ed25519 -N '' -f ${KEY}; cat ${KEY}.pub`,
  ]);

interface Target {
  kali: string;
  sidecar: string;
  user: string;
  host: string;
  port: number;
}

/** Logs in as an agent would, and reads what was recorded. */
export async function recordTestSession({ kali, sidecar, user, host, port }: Target): Promise<TestSession> {
  const session = `test-${clock.wallMs()}`;
  const ids = [`APTL_RUN_ID=${TEST_RUN}`, `APTL_SESSION_ID=${session}`];
  const options = [
    'BatchMode=yes',
    'StrictHostKeyChecking=no',
    'UserKnownHostsFile=/dev/null',
    'LogLevel=ERROR',
    `SetEnv=${ids.join(' ')}`,
  ];
  const ssh = [
    'ssh',
    '-F',
    'none',
    '-i',
    KEY,
    '-b',
    SSHD_PROBE_ADDRESS,
    '-p',
    String(port),
    '-l',
    user,
    ...options.map((each) => `-o${each}`),
  ];
  const run = execa({ stdin: 'ignore', reject: false, timeout: LOGIN_LIMIT_MS });
  let result = await run('docker', ['exec', sidecar, ...ssh, host, COMMAND]);
  const throughSshd = result.exitCode !== SSH_FAILED;
  if (!throughSshd)
    result = await run('docker', [
      'exec',
      `--user=${user}`,
      ...ids.map((id) => `--env=${id}`),
      kali,
      WRAPPER,
      'bash',
      '-c',
      COMMAND,
    ]);

  const label = `${TEST_RUN}/${session}`;
  const stored = await run('docker', ['exec', sidecar, 'cat', `${PATHS.captures}/${label}/${FILES.manifest}`]);
  if (stored.failed || !result.stdout.includes('recorded')) {
    const why = result.stderr.trim().split('\n').at(-1) || 'it did not reach the sidecar';
    throw new CaptureError('TEST_NOT_RECORDED', `a test command as ${user} was not recorded: ${why}`);
  }
  const { gaps, totals } = Manifest.parse(JSON.parse(stored.stdout));
  const causeOf = (source: SourceName): string | null => {
    const gap = gaps.find((each) => each.source === source);
    return gap ? (gap.detail ?? gap.reason) : totals[source].recorded === 0 ? 'nothing arrived' : null;
  };
  return {
    label,
    throughSshd,
    sources: Object.fromEntries(SOURCES.map((name) => [name, causeOf(name)])) as TestSession['sources'],
  };
}
