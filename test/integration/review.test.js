import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { PATHS } from '../../sidecar/base/paths.js';
import { RUNTIME_BINARY } from '../../sidecar/labs/local/runtime.js';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { openReview, shown } from '../fixtures/review.js';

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
    {
      session: 'run1/syn',
      basis: 'flow-from-only-socket',
      actor: { command: /^nmap -n -sS/ },
      text: /scan .*answered by 22 80/,
    },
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

  const ask = async (name, scripts, ...options) => {
    await Promise.all(
      Object.entries(scripts).map(([session, script]) => lab.ssh(script, { ids: { run: name, session } })),
    );
    const lines = (await lab.cli('timeline', join(lab.captures, name), ...options)).stdout.split('\n').slice(1, -1);
    return lines.map((line) => line.slice(26).replace(/ +/g, ' '));
  };
  const linesOf = (lines, session) => lines.filter((line) => line.startsWith(`${session} `));

  t.test('pings and fragments beside a scan', async (t) => {
    const scripts = {
      ping: 'ping -n -c 4 -i 0.3 -s 4000 target',
      scan: 'sleep 0.2; sudo nmap -n -Pn -sS -f --max-retries 0 -p 1020-1030 target',
    };
    const lines = await ask('probes', scripts, '--kind=flow', '--host', target);
    t.match(linesOf(lines, 'ping'), [/^ping rule packets flow icmp .* 24 packets.*by ping/]);
    t.match(linesOf(lines, 'scan'), [/^scan rule packets flow tcp scan .*:1020-1030,.*by nmap/]);
    t.equal(lines.length, 2, lines.join('\n'));
  });

  t.test('unconnected UDP, to three servers', async (t) => {
    const send = `socket S, 2, 2, 0; send S, "x" x 48, 0, pack_sockaddr_in(123, inet_aton("127.0.0.$_")) for 2..4`;
    const lines = await ask(
      'udp',
      { idle: 'sleep 0.5', ntp: `sleep 0.1; perl -MSocket -e '${send}'` },
      '--kind=flow',
      '--port=123',
    );
    t.match(
      lines,
      [2, 3, 4].map((host) => new RegExp(`^ntp rule .* -> 127.0.0.${host}:123, refused.*by perl`)),
    );
  });

  t.test("curl's lookups, requests and handshakes", needs('openssl'), async (t) => {
    const file = join(t.testdir(), 'pem');
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=app'.split(' ');
    execFileSync('openssl', [...request, '-keyout', file, '-out', file], { stdio: 'ignore' });
    const script = `curl -s http://app.test:8080/a http://app.test:8080/none >/dev/null &&
      head -c 2000000 /dev/zero | curl -s -T - http://app.test:8080/up >/dev/null &&
      curl -sk https://safe.test:8443/ >/dev/null`;
    const servers = readFileSync(new URL('../fixtures/servers.cjs', import.meta.url));
    const input = `${servers}\nserveFor(...${JSON.stringify([script, readFileSync(file, 'utf8')])});`;
    const ids = { run: 'wire', session: 's' };
    t.hasStrict(await lab.ssh(`sudo ${join(PATHS.runtime, RUNTIME_BINARY)} -`, { ids, input }), { exitCode: 0 });
    const found = await rows(join(lab.captures, 'wire'), '--kind=dns,http,tls');
    const byCurl = { session: 'wire/s', actor: { command: /^curl / }, flow: /^flow-/, flaw: undefined };
    const answered = (name) => ({ ...byCurl, name, answers: [{ value: '127.0.0.9' }] });
    t.match(
      found.filter(({ type }) => type !== 'AAAA'),
      [
        answered('app.test'),
        { ...byCurl, method: 'GET', host: 'app.test:8080', path: '/a', status: 200, responseBytes: 150_003 },
        { ...byCurl, path: '/none', status: 404, targets: [{ name: 'app.test' }] },
        answered('app.test'),
        { ...byCurl, method: 'PUT', status: 200, requestBytes: 2_000_000 },
        answered('safe.test'),
        { ...byCurl, kind: 'tls', name: 'safe.test', status: 'TLS 1.3', targets: [{ name: 'safe.test' }] },
      ],
    );
    t.match(await rows(run, '--session=loot', '--kind=http'), [{ status: 200, targets: [{ name: 'target' }] }]);
  });

  t.test('disguised programs, and a script with no #! line', async (t) => {
    const script = `cp /usr/bin/true /tmp/ls; PATH=/tmp:$PATH ls; (exec -a n nmap -V); echo 'exit 4' >/tmp/s; chmod +x /tmp/s; /tmp/s; :`;
    const lines = (await ask('disguise', { s: script }, '--kind=command')).join('\n');
    t.match(lines, /command ls \(runs \/tmp\/ls/);
    t.match(lines, /command n -V \(runs \/usr\/bin\/nmap/);
    t.match(lines, /command \/tmp\/s \(a script with no #! line.*exit 4/);
  });

  t.test("a command through another session's tmux server", async (t) => {
    await ask('tmux', { one: 'tmux new -d -s w "bash --norc" >/dev/null 2>&1' });
    const script = `tmux send-keys -t w 'uname -r; tmux wait -S done' Enter; tmux wait done; tmux kill-server`;
    await ask('tmux', { two: script });
    const offered = async () =>
      (await ask('tmux', {}, '--session=two', '--kind=command')).find((line) => /command uname/.test(line));
    t.match(
      await waitFor(offered),
      /^one id .*under a server left by one at \/tmp\/tmux-\d+\/default, which two had used/,
    );
  });

  t.test('the same code follows the live volume', async (t) => {
    const review = await openReview(lab.captures);
    const activity = review.activity({ kinds: ['command', 'file'] });
    const texts = [];
    const look = () => {
      review.subject.update();
      texts.push(...[...activity.catchUp(Date.now())].map((event) => shown(event, review).text));
      return texts;
    };
    look();
    const shell = ssh('live', 'touch /tmp/live; read -r _', { stdin: 'pipe' });
    await waitFor(() => look().includes('touch /tmp/live'));
    t.equal(texts.filter((text) => text === 'create /tmp/live').length, 1, 'while the session is still open');
    shell.stdin.end('\n');
    await shell;
  });
});
