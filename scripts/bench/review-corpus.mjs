// Inputs for timing the review verbs and the audit reader. It imports TypeScript through the test fixtures, so bundle it
// with esbuild first, as scripts/build.mjs does the product.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../../sidecar/evidence/layout.js';
import { START, Volume } from '../../test/fixtures/evidence.js';
import {
  auditProcess,
  KALI,
  pacctRecord,
  pcapFile,
  TARGET,
  TCP,
  tcpExchange,
} from '../../test/fixtures/kernel-records.js';

const PCAP_HEADER_BYTES = 24;
const EXCHANGE_PACKETS = 6;
const localPort = (number) => 32768 + (number % 28000);

/** Each kind of work gives its command, what it prints, and the calls and packets of its process. */
const WORK = [
  function synScan(process, at, packets) {
    const ports = Array.from({ length: Math.ceil(packets / 2) }, (_, index) => (index % 65535) + 1);
    return {
      argv: ['nmap', '-sS', '-p', `1-${ports.length}`, TARGET],
      calls: () => process.rawSocket(at),
      packets: ports.flatMap((port, index) => [
        {
          time: at + index / 50,
          from: [KALI, 54321],
          to: [TARGET, port],
          flags: TCP.syn,
          serial: Math.floor(at / 1000),
        },
        {
          time: at + index / 50 + 0.01,
          from: [TARGET, port],
          to: [KALI, 54321],
          flags: port === 22 ? TCP.synAck : TCP.reset,
        },
      ]),
    };
  },
  function crawl(process, at, packets, index) {
    const times = Array.from({ length: Math.ceil(packets / EXCHANGE_PACKETS) }, (_, number) => at + number);
    return {
      argv: ['gobuster', 'dir', '-u', `http://${TARGET}/${index}`, '-w', 'words.txt'],
      calls: () => times.map((time) => process.connect(time, TARGET, 80)).join(''),
      packets: times.flatMap((time) => tcpExchange(time, [KALI, localPort(time)], [TARGET, 80])),
    };
  },
  ...Array(8).fill(function download(process, at, packets, index) {
    const ends = [
      [KALI, localPort(index)],
      [TARGET, 80],
    ];
    const exchange = tcpExchange(at, ...ends);
    const body = Array.from({ length: Math.max(0, packets - EXCHANGE_PACKETS) }, (_, number) => ({
      time: at + 1 + number / 100,
      ...(number % 2 ? { from: ends[0], to: ends[1] } : { from: ends[1], to: ends[0], payload: 'x'.repeat(200) }),
    }));
    const goodbye = exchange.splice(4).map((packet) => ({ ...packet, time: packet.time + 1 + packets / 100 }));
    return {
      argv: ['curl', '-s', '-u', `admin:secret${index}`, '-o', `/tmp/page${index}`, `http://${TARGET}/page/${index}`],
      calls: () => process.connect(at, TARGET, 80) + process.create(at + 1, `/tmp/page${index}`),
      packets: [...exchange, ...body, ...goodbye],
    };
  }),
];

/** Writes a signed volume of scans, crawls and downloads, with all four sources. Returns the run's folder. */
export function writeCorpus(folder, { run = 'run1', sessions = 1000, packets = 1_000_000, lines = 200 } = {}) {
  const volume = new Volume(folder);
  volume.segment(`_audit/audit-${START}.log`, '').segment(`_proc-acct/pacct-${START}`, '');
  for (let index = 0; index < sessions; index++) {
    const [at, ses, pid] = [Math.ceil(volume.now) + 1000, index + 1, 1000 + 10 * index];
    const shell = auditProcess({ ses, pid });
    const tool = auditProcess({ ses, pid: pid + 1, ppid: pid });
    const work = WORK[index % WORK.length](tool, at + 10, Math.ceil(packets / sessions), index);
    const command = work.argv.join(' ');
    const lastsMs = Math.ceil(work.packets.at(-1).time - at) + 10;
    const line = (_, number) => [
      'O',
      `\x1b[32m${number}/tcp\x1b[0m open  page ${index} of the target\n`,
      lastsMs / lines,
    ];
    const ended = (pid, comm) => pacctRecord({ pid, comm, start: at, elapsed: Math.ceil(lastsMs / 10), user: 2 });
    volume.session({
      ...{ run, at, command, auditSession: ses },
      session: `exec-${at}-${index.toString(16).padStart(8, '0')}`,
      terminal: Array.from({ length: lines }, line),
      files: {
        [FILES.audit]:
          shell.login(at) + shell.exec(at + 1, ['bash', '-c', command]) + tool.exec(at + 5, work.argv) + work.calls(),
        [FILES.pacct]: Buffer.concat([ended(pid + 1, work.argv[0]), ended(pid, 'bash')]),
        [FILES.pcap]: pcapFile(work.packets).subarray(PCAP_HEADER_BYTES),
      },
    });
  }
  return join(folder, run);
}

/** Writes a raw audit log of execs, connects and file changes, at about 1 kB an event. */
export function writeAuditLog(file, events = 80_000) {
  mkdirSync(join(file, '..'), { recursive: true });
  writeFileSync(file, '');
  let batch = '';
  for (let index = 0; index < events; index++) {
    const process = auditProcess({ ses: 7, pid: 1000 + Math.floor(index / 10), ppid: 999, comm: 'curl' });
    const time = START + index;
    if (index % 10 === 8) batch += process.connect(time, TARGET, 80);
    else if (index % 10 === 9) batch += process.create(time, `loot ${index}`);
    else batch += process.exec(time, ['curl', '-s', '-H', `X-Request: ${index}`, `http://${TARGET}/page/${index}`]);
    if (batch.length < 2 ** 20 && index < events - 1) continue;
    appendFileSync(file, batch);
    batch = '';
  }
}
