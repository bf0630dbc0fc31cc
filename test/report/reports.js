// The reports that the browser tests read.
import { appendFileSync, cpSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { at, cli, engagement, range, record } from '../fixtures/engagement.js';
import { auditProcess, KALI, TARGET, tcpExchange } from '../fixtures/kernel-records.js';
import { releasedEvidence } from '../fixtures/released.js';
import { writeReport } from '../fixtures/report.js';

export const MARKUP = `</template></script><!--"'><img src=x onerror=alert(1)><script>alert(2)</script>`;
export const LONG_STEPS = 120;

const PROMPT = ['O', 'kali@kali:~$ '];
const entered = (line) => [PROMPT, ['I', `${line}\r`], ['O', `${line}\r\n`]];

function addHostileRun(volume) {
  const hostile = `${MARKUP}\u202e`;
  const process = auditProcess({ ses: 5, pid: 50, cwd: `/${hostile}` });
  const request = `GET /${MARKUP.replaceAll(' ', '/')} HTTP/1.1\r\nHost: <img/src=x>\r\nUser-Agent: ${hostile}\r\n\r\n`;
  const { folder } = record(volume, {
    ...{ run: 'hostile', from: 20, to: 21, auditSession: 5, kind: 'pty', term: hostile, cols: 200 },
    command: `cat /etc/shadow ${hostile} --password hunter2`,
    terminal: [['O', `${hostile}\r\n\x1b]8;;javascript:alert(3)\x07link\x1b]8;;\x07 javascript:alert(4)\r\nend`]],
    audit: [
      process.exec(at(20), ['cat', '/etc/shadow', hostile, '\x1b[2J']),
      process.create(at(20.1), `/tmp/${hostile}`),
      process.connect(at(20.199), TARGET, 80),
    ],
    packets: tcpExchange(at(20.2), [KALI, 40002], [TARGET, 80], request, 'HTTP/1.1 204 No Content\r\n\r\n'),
    gaps: [{ reason: hostile }],
  });
  appendFileSync(join(folder, '<img src=x onerror=alert(5)>\u202e'), 'added');
}

/** More steps than the page draws at once, and more terminal than it plays. */
function addLongRun(volume) {
  const steps = range(1, LONG_STEPS - 1).flatMap((n) => [...entered(`echo line-${n}.`), ['O', `said ${n}.\r\n`]]);
  const redrawn = Array(90).fill(['O', '\x1b[0m'.repeat(6000)]);
  const terminal = [...steps, ...entered('seq 3000'), ['O', `${range(1, 3000).join('\r\n')}\r\n`], ...redrawn, PROMPT];
  record(volume, { run: 'long', from: 30, to: 35, auditSession: 6, terminal });
}

/** A file is planted in a shell in which nothing was entered. */
function addStrayRun(volume) {
  const audit = [auditProcess({ ses: 7, pid: 70 }).create(at(40.5), '/etc/cron.d/stray')];
  record(volume, { run: 'stray', from: 40, to: 41, auditSession: 7, terminal: [PROMPT], audit });
}

export async function writeReports(t) {
  const dir = t.testdir();
  const sample = (name) => releasedEvidence(t, `format-1/${name}`, mkdtempSync(join(dir, 'sample-')));
  const [mcpRed, crashed] = [sample('mcp-red-run'), join(sample('crashed-volume'), 'eval7')];

  const altered = join(dir, 'altered');
  cpSync(join(crashed, '..'), altered, { recursive: true });
  const typescript = join(altered, 'eval7/exec-1798872146066-000042cb/pty/typescript');
  writeFileSync(typescript, readFileSync(typescript, 'latin1').replace('22/tcp open ', '22/tcp shut '), 'latin1');

  const volume = engagement(join(dir, 'made'));
  addHostileRun(volume);
  addLongRun(volume);
  addStrayRun(volume);

  const given = {
    mcpRed: [mcpRed],
    crashed: [crashed, '--scope', '172.30.1.20:80'],
    altered: [join(altered, 'eval7')],
    made: [volume.folder],
  };
  const written = Object.entries(given).map(async ([name, [path, ...options]]) => [
    name,
    await writeReport(path, join(dir, `${name}.html`), ...options),
  ]);
  const verified = cli(['verify', crashed]).stdout;
  return { ...Object.fromEntries(await Promise.all(written)), verified };
}
