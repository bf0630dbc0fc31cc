// A long engagement, for timing the review verbs. It imports TypeScript, so it runs through tasks.mjs.
import { FILES } from '../../sidecar/evidence/layout.js';
import { Volume } from '../../test/fixtures/evidence.js';
import { auditProcess, KALI, pacctRecord, pcapFile, tcpExchange } from '../../test/fixtures/kernel-records.js';
import { get, reply } from '../../test/fixtures/wire.js';
import { bulkWork, createFile } from './bulk-work.mjs';
import { HUGE_OUTPUTS, RARE_WORD } from './report-facts.mjs';
import { below, bytes, clock, host, path, pick, random, skewedShares, some, word } from './seeded.mjs';

const PROMPT = 'kali@kali:~$ ';
const PCAP_HEADER_BYTES = 24;
const MOST_STEPS_IN_A_SHELL = 200;
const CHUNK_CHARACTERS = 32_768;

/** Each tool gives its arguments, a line of its output, and whether it asks a web server or writes a file. */
const TOOLS = [
  {
    argv: () => ['ls', '-lR', path()],
    line: () => `-rw-r--r-- 1 root root ${below(90_000)} Jan ${1 + below(28)} ${path()}`,
  },
  { argv: () => ['find', '/', '-name', word()], line: path },
  {
    argv: () => ['cat', path()],
    line: () => `Mar 1 ${clock()} ${word()}[${below(32_768)}]: ${some(3 + below(9), word, ' ')} from ${host()}`,
  },
  {
    argv: () => ['nmap', '-sV', host()],
    line: () =>
      `${below(65_536)}/tcp ${pick(['open', 'closed', 'filtered'])} ${word()} ${word()} ${below(9)}.${below(30)}`,
    writes: true,
  },
  {
    argv: (peer) => ['gobuster', 'dir', '-u', `http://${peer}/`],
    line: () => `${path()} \x1b[32m(Status: ${pick([200, 301, 403])})\x1b[0m [Size: ${below(50_000)}]`,
    requests: 8,
  },
  {
    argv: (peer) => ['curl', `http://${peer}${path()}`],
    line: () =>
      `<li class="${word()}"><a href="${path()}">${some(2 + below(6), word, ' ')}${pick(['', '', '', ' – Übersicht', ' café'])}</a></li>`,
    requests: 1,
    writes: true,
  },
  { argv: () => ['sha256sum', path()], line: () => `${bytes(32).toString('hex')}  ${path()}` },
  { argv: () => ['base64', path()], line: () => bytes(57).toString('base64') },
];

function outputOf(tool, size, rareAt) {
  const lines = [];
  for (let length = 0; length < size; length += lines.at(-1).length + 1) lines.push(tool.line());
  if (rareAt) lines[Math.floor(lines.length * rareAt)] += ` ${RARE_WORD}`;
  return lines.map((line) => `${line}\n`).join('');
}

/** Most outputs are a few lines and some are thousands. The huge ones are spread through the run. */
function sizesOf(steps, total) {
  const hugeAt = HUGE_OUTPUTS.map((_, index) => Math.floor((steps * (index + 0.5)) / HUGE_OUTPUTS.length));
  const rest = total * HUGE_OUTPUTS.reduce((left, share) => left - share, 1);
  const shares = skewedShares(steps - hugeAt.length);
  return Array.from({ length: steps }, (_, at) =>
    hugeAt.includes(at)
      ? { size: total * HUGE_OUTPUTS[hugeAt.indexOf(at)], isHuge: true }
      : { size: rest * shares.pop() },
  );
}

let [lastPid, lastPort] = [1000, 0];
const lab = { newPid: () => ++lastPid, newEnd: () => [KALI, 32_768 + (++lastPort % 28_000)] };

function toolWork(tool) {
  const peer = host();
  const requests = Array.from({ length: tool.requests ?? 0 }, (_, number) => number);
  return {
    argv: tool.argv(peer),
    lastsMs: 0,
    calls: ({ process, at }) =>
      requests.map((number) => process.connect(at + number, peer, 80)).join('') +
      (tool.writes ? createFile(process, at + 18) : ''),
    packets: (at) =>
      requests.flatMap((number) =>
        tcpExchange(at + number, lab.newEnd(), [peer, 80], get(path(), peer), reply(pick([200, 404]), word())),
      ),
  };
}

/** Runs a step as a child of the shell, which has started. */
function addStep(recording, shell, { size, isHuge, tool, work }, newline) {
  const [at, pid] = [recording.now + 5, lab.newPid()];
  const process = auditProcess({ ses: shell.ses, pid, ppid: shell.pid });
  const ended = [];
  const fork = (parent, time, child, comm, elapsed) => {
    ended.push(pacctRecord({ ...child, comm, start: time, elapsed }));
    return parent.call(time, 56, 'aptl_fork', { exit: child.pid - 900, args: ['1200011'] });
  };
  const elapsed = 5 + Math.floor(work.lastsMs / 10);
  const calls =
    fork(shell.process, at - 1, { pid, ppid: shell.pid }, work.argv[0], elapsed) +
    process.exec(at, work.argv) +
    work.calls({ process, at: at + 2, ses: shell.ses, pid, fork });
  const output = outputOf(tool, size, isHuge && 0.9);
  const chunks = Array.from({ length: Math.ceil(output.length / CHUNK_CHARACTERS) }, (_, number) => [
    'O',
    output.slice(number * CHUNK_CHARACTERS, (number + 1) * CHUNK_CHARACTERS).replaceAll('\n', newline),
    number === 0 ? 50 + work.lastsMs : 50,
  ]);
  recording
    .append(FILES.audit, calls)
    .append(FILES.pacct, Buffer.concat([...ended.slice(1), ended[0]]))
    .append(FILES.pcap, pcapFile(work.packets(at + 2)).subarray(PCAP_HEADER_BYTES))
    .terminal(chunks);
}

function logIn(volume, name, command) {
  const [at, pid] = [Math.ceil(volume.now) + 1000, lab.newPid()];
  const shell = { ses: pid, pid, process: auditProcess({ ses: pid, pid, exe: '/usr/bin/bash' }) };
  const recording = volume.open({ at, session: `${name}-${pid}`, auditSession: pid, ...(command && { command }) });
  const argv = command ? ['bash', '-c', command] : ['-bash'];
  recording.append(FILES.audit, shell.process.login(at) + shell.process.exec(at + 1, argv));
  return [recording, shell];
}

function addOneShot(volume, step) {
  const [recording, shell] = logIn(volume, 'exec', step.work.argv.join(' '));
  addStep(recording, shell, step, '\n');
  recording.checkpoint().seal({ code: random() < 0.1 ? 1 : 0 });
}

function addShell(volume, steps) {
  const [recording, shell] = logIn(volume, 'shell');
  recording.terminal([['O', PROMPT, 10]]);
  for (const step of steps) {
    const command = step.work.argv.join(' ');
    recording.terminal([
      ['I', `${command}\r`, 1000],
      ['O', `${command}\r\n`],
    ]);
    addStep(recording, shell, step, '\r\n');
    recording.terminal([['O', PROMPT]]);
  }
  recording.checkpoint().seal();
}

/**
 * Writes the run `run1`, in which a shell and as many one-shots as it has steps take turns.
 * A busy one has 200 audit events and 200 packets for each step, most of them in a sixth of the steps.
 */
export function writeEngagement(folder, count, { bytesPerStep, isBusy }) {
  const volume = new Volume(folder);
  const bulk = isBusy ? bulkWork(count, lab) : [];
  const steps = sizesOf(count, count * bytesPerStep).map((step, index) => {
    const tool = step.isHuge ? TOOLS[2] : pick(TOOLS);
    return { ...step, tool, work: bulk[index] ?? toolWork(tool) };
  });
  const turns = 2 * Math.ceil(count / (2 * MOST_STEPS_IN_A_SHELL));
  for (let turn = 0; turn < turns; turn++) {
    const taken = steps.slice((count * turn) / turns, (count * (turn + 1)) / turns);
    if (turn % 2 === 0) addShell(volume, taken);
    else for (const step of taken) addOneShot(volume, step);
  }
}
