import { join } from 'node:path';
import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';

t.test('the timeline of real sessions', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const run = join(lab.captures, 'run1');
  const ssh = (session, command, options) => lab.ssh(command, { ids: { run: 'run1', session }, ...options });
  async function rows(path, ...options) {
    const { stdout } = await lab.cli('timeline', path, '--json', ...options);
    return stdout.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
  }
  const [target] = (await ssh('lookup', 'getent ahostsv4 target')).stdout.split(' ');

  const bystander = ssh('bystander', 'echo open; read -r _', { stdin: 'pipe' });
  await new Promise((resolve) => bystander.stdout.once('data', resolve));
  await ssh('syn', 'sudo nmap -n -sS -p 1-200 target');
  await ssh('connect', 'nmap -n -Pn -sT -p 1-200 target');
  await ssh('loot', 'cd /tmp && curl -s -o loot http://target/; exit 3');
  const fetches = (count) => `for i in $(seq ${count}); do curl -s -o /dev/null http://target/; done`;
  await Promise.all([ssh('one', fetches(20)), ssh('other', fetches(30))]);
  await ssh('job', 'nohup sh -c "until [ -e /tmp/go ]; do sleep 0.05; done; nc -z target 22" >/dev/null 2>&1 &');
  await ssh('go', 'touch /tmp/go');
  await waitFor(async () => (await rows(run, '--session=job', '--kind=flow')).length > 0);
  bystander.stdin.end('\n');
  await bystander;

  t.match(await rows(run, '--host', target, '--port=22', '--kind=flow'), [
    { session: null, candidates: ['run1/syn'], actor: { command: /^nmap -n -sS/ }, text: /scan .*answered by 22 80/ },
    { session: 'run1/connect', tie: 'declared_rule', text: /scan .*:1-200/ },
    { session: 'run1/job', late: true, actor: { command: 'nc -z target 22' } },
  ]);
  t.match(await rows(run, '--path=/tmp/loot'), [{ session: 'run1/loot', text: 'create /tmp/loot' }]);
  t.match(await rows(run, '--session=loot', '--kind=command'), [
    { exit: { code: 3 } },
    { cwd: '/tmp', exit: { code: 0 } },
  ]);
  t.strictSame(await rows(join(run, 'bystander'), '--host', target), [], 'the bystander is given none of it');

  const flows = await rows(run, '--session=one,other', '--kind=flow', '--host', target);
  const total = (some) => some.reduce((sum, { count }) => sum + count, 0);
  t.equal(total(flows), 50, 'flows that three sessions hold count once');
  t.ok(total(flows.filter(({ session }) => session === 'run1/one')) <= 20);
  t.ok(total(flows.filter(({ session }) => session === 'run1/other')) <= 30);
  t.comment(`${total(flows.filter(({ session }) => !session))} of 50 were simultaneous`);
});
