import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { harvest } from '../../sidecar/evidence/harvest/harvest.js';
import { folderOrigin } from '../../sidecar/evidence/harvest/origin.js';
import { verifyPath } from '../../sidecar/evidence/verify/verify.js';
import { needs, startLab, waitFor } from '../fixtures/lab.js';

const faults = ({ findings }) => findings.filter(({ level, code }) => level !== 'note' || code.startsWith('COPY'));

t.test('real recordings', needs('lab'), async (t) => {
  const lab = await startLab(t, { env: { APTL_CAPTURE_PCAP_SEGMENT_SIZE: '20kB' } });
  const ssh = await lab.connect();
  const state = t.testdir();
  const take = (run) => harvest(folderOrigin(lab.captures), { run }, state);

  /** Keeps a copy of what the channel delivers, as MCP-red does. */
  function copied(channel, { run, session }) {
    const folder = join(state, 'runs', run, 'mcp-side/sessions');
    fs.mkdirSync(folder, { recursive: true });
    const keep = (dir) => (bytes) =>
      fs.appendFileSync(
        join(folder, `${session}.jsonl`),
        `${JSON.stringify({ ts: Date.now(), dir, b64: bytes.toString('base64') })}\n`,
      );
    channel.on('data', keep('out')).stderr.on('data', keep('err'));
    return channel;
  }

  await t.test("MCP-red's copy agrees, also for an id that is open twice", async (t) => {
    const ids = { run: 'copies', session: 'reused' };
    const exec = { ...ids, session: 'exec' };
    await copied(await ssh.exec('head -c 300000 /dev/urandom; echo oops >&2', { ids: exec }), exec).done;
    const shells = await Promise.all([1, 2].map(async () => copied(await ssh.shell({ ids }), ids)));
    for (const shell of shells) shell.write('echo "start"; seq 20000; echo "end:$?"\nexit\n');
    await Promise.all(shells.map(({ done }) => done));
    const { failed, verification } = await take('copies');
    t.same([failed, faults(verification), verification.sessions.length], [false, [], 3]);
  });

  await t.test('typed passwords stay out of all that is derived', async (t) => {
    const shell = await ssh.shell({
      ids: { run: 'secrets', session: 'shell' },
      pty: { term: 'xterm-256color', cols: 40 },
    });
    const answer = async (prompt, keys) => {
      const from = answer.seen ?? 0;
      await waitFor(() => prompt.test(shell.output().slice(from)));
      answer.seen = shell.output().length;
      for (const key of keys) shell.write(key);
    };
    await answer(/\$ /, [
      'true sshpass -p wrapsaroundtheedgeofthescreenandgoesonforsomemore ssh; read -sp "One"": " a; echo; echo "$a"\r',
    ]);
    await answer(/One: /, ['firstsecret\r']);
    await answer(/\$ /, [`script -qc 'read -sp "Two"": " a; echo; echo "$a"' /dev/null; exit\r`]);
    await answer(/Two: /, [...'secondsecret\r']);
    t.match((await shell.done).stdout, /firstsecret[^]*secondsecret/);

    const folder = join((await take('secrets')).folders[0], 'kali-side/shell');
    for (const args of [
      ['export', folder, '--format', 'text'],
      ['replay', folder, '--idle-limit', '0'],
      ['search', '.', folder],
    ]) {
      const { stdout } = await lab.cli(...args);
      t.match(stdout, /sshpass -p \[REDACTED\][^]*Two: /, args[0]);
      t.notMatch(stdout, /firstsecret|secondsecret|wraps|edge|somemore/, args[0]);
    }
  });

  await t.test('a session that prints while its pcaps rotate', async (t) => {
    const loop = 'while :; do head -c 9000 /dev/zero >/dev/udp/127.0.0.1/9; date +%N; sleep 0.01; done & read; kill $!';
    const busy = await ssh.exec(loop, { ids: { run: 'busy', session: 'loop' } });
    const verdicts = new Set();
    let rounds = 0;
    await waitFor(async () => {
      await waitFor(() => busy.output().length > 80 * (rounds + 1));
      const { problems, verification } = await take('busy');
      for (const each of [verification.verdict, ...problems, (await verifyPath(lab.captures)).verdict])
        verdicts.add(each);
      return ++rounds >= 20 && verification.findings.some(({ message }) => /verified up to/.test(message));
    });
    t.same([...verdicts], ['incomplete']);
    busy.end();
    await busy.done;
    t.same([...new Set(faults((await take('busy')).verification).map(({ code }) => code))], ['GAP']);
  });
});
