import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { repositoryPath } from '../fixtures/compose.js';
import { testGuards } from '../fixtures/guards.js';
import { needs, run, runCli, waitFor } from '../fixtures/lab.js';
import { manifestIn } from '../fixtures/sessions.js';
import { connectSsh } from '../fixtures/ssh-client.js';

const NAMESPACE = `aptl-test-${process.pid}`;
const PODS = ['aptl-lab-0', 'aptl-lab-1'];
const SLOW = { timeoutMs: 180_000, intervalMs: 500 };
/** Such as `registry.example/aptl/`, for a cluster that pulls the images. */
const IMAGE_PREFIX = process.env.APTL_IMAGE_PREFIX ?? '';

const must = run({ reject: true, stripFinalNewline: true });
const kubectl = (...args) => must('kubectl', ['--namespace', NAMESPACE, ...args]);
const inPod = (pod, container, ...argv) => kubectl('exec', pod, '--container', container, '--', ...argv);
/** A lab can be healthy before the kubelet has said so, and until then `port-forward` refuses its pod. */
const ready = (pod) =>
  waitFor(
    async () =>
      (await kubectl('wait', '--for', 'condition=Ready', `pod/${pod}`)) &&
      (await inPod(pod, 'capture', 'aptl-capture', 'health', '--strict')) &&
      inPod(pod, 'kali', 'aptl-capture', 'kali-health'),
    SLOW,
  );

/** The base, as a user would overlay it, with two labs that must share a node. */
async function deploy(t, dir) {
  cpSync(repositoryPath('compose/kubernetes'), join(dir, 'base'), { recursive: true });
  await must('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(dir, 'key')]);
  const together = {
    labelSelector: { matchLabels: { 'app.kubernetes.io/name': 'aptl-lab' } },
    topologyKey: 'kubernetes.io/hostname',
  };
  const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [together] } };
  const overlay = {
    namespace: NAMESPACE,
    resources: ['base'],
    replicas: [{ name: 'aptl-lab', count: PODS.length }],
    images: ['aptl-capture', 'aptl-capture-kali'].map((name) => ({ name, newName: IMAGE_PREFIX + name })),
    secretGenerator: [{ name: 'aptl-lab-keys', files: ['authorized_keys=key.pub'] }],
    patches: [
      {
        target: { kind: 'StatefulSet' },
        patch: JSON.stringify([{ op: 'add', path: '/spec/template/spec/affinity', value: affinity }]),
      },
    ],
  };
  writeFileSync(join(dir, 'kustomization.yaml'), JSON.stringify(overlay));
  t.teardown(() => must`kubectl delete namespace ${NAMESPACE} --ignore-not-found`);
  await must`kubectl apply --kustomize ${dir}`;
}

t.test('two labs on one node', needs('kubernetes'), async (t) => {
  const dir = t.testdir();
  await deploy(t, dir);
  for (const pod of PODS) await ready(pod);

  const connect = async (pod) => {
    const forward = run('kubectl', ['--namespace', NAMESPACE, 'port-forward', '--address', '127.0.0.1', pod, ':22']);
    let printed = '';
    forward.stdout.on('data', (chunk) => (printed += chunk));
    const [, port] = await waitFor(() => printed.match(/127\.0\.0\.1:(\d+)/));
    t.teardown(() => forward.kill());
    return connectSsh({ host: '127.0.0.1', port: Number(port), privateKey: readFileSync(join(dir, 'key')) });
  };
  const harvest = async (pod, ...what) => {
    const state = join(dir, pod);
    const result = await runCli(['harvest', ...what, '--pod', pod, '--namespace', NAMESPACE, '--state-dir', state]);
    return { ...result, state, folderOf: ({ run, session }) => join(state, 'runs', run, 'kali-side', session) };
  };

  await t.test('each holds only its own audit and pacct records', async (t) => {
    const ids = { run: 'r', session: 'busy' };
    const connections = await Promise.all(PODS.map(connect));
    const work = (name) => `cp /bin/true /tmp/${name}; for i in $(seq 100); do /tmp/${name}; sleep 0.02; done`;
    await Promise.all(connections.map((ssh, index) => ssh.run(work(`only-in-${index}`), { ids })));

    for (const [index, pod] of PODS.entries()) {
      const { exitCode, stderr, state, folderOf } = await harvest(pod, '--all');
      t.equal(exitCode, 0, stderr);
      t.same(manifestIn(folderOf(ids)).gaps, []);
      const count = (file, text) => readFileSync(join(folderOf(ids), file), 'latin1').split(text).length - 1;
      t.equal(count('audit/audit.log', `a0="/tmp/only-in-${index}"`), 100);
      t.equal(count('proc-acct/pacct', `only-in-${index}`), 100);
      const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      const foreign = files.filter(({ parentPath, name }) =>
        readFileSync(join(parentPath, name)).includes(`only-in-${1 - index}`),
      );
      t.same(foreign, []);
    }
  });

  await t.test('Kali has no service-account token', async (t) => {
    t.equal((await inPod(PODS[0], 'kali', 'find', '/run/', '-name', 'token')).stdout, '');
  });

  await t.test('root in Kali', (t) =>
    testGuards(t, {
      connect: () => connect(PODS[0]),
      folderOf: async (ids) => (await harvest(PODS[0], ids.run, ids.session)).folderOf(ids),
    }),
  );

  await t.test("recording goes on after Kali's container restarts, and the evidence outlives the pod", async (t) => {
    const [, pod] = PODS;
    await inPod(pod, 'kali', 'kill', '1').catch(() => {});
    const restarts = () =>
      kubectl('get', 'pod', pod, '--output', 'jsonpath={.status.containerStatuses[0].restartCount}');
    await waitFor(async () => (await restarts()).stdout === '1', SLOW);
    await ready(pod);
    const [finished, open] = ['finished', 'open'].map((session) => ({ run: 'later', session }));
    const ssh = await connect(pod);
    await ssh.run('echo knock >/dev/udp/127.0.0.1/9', { ids: finished });
    await waitFor((await ssh.exec('echo open; cat', { ids: open, pty: true })).output);

    await kubectl('delete', 'pod', pod);
    await ready(pod);
    const { folderOf } = await harvest(pod, 'later');
    t.same(manifestIn(folderOf(finished)).gaps, []);
    t.ok(manifestIn(folderOf(finished)).totals.packets.recorded > 0);
    t.equal(manifestIn(folderOf(open)).end.reason, 'disconnect');
  });
});
