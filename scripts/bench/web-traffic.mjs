// A run that is all lookups, requests and handshakes. It imports TypeScript, so protocols.mjs bundles it.
// Usage: FOLDER PACKETS. It prints the pcap's path, and how many exchanges of each kind that has.
import { join } from 'node:path';
import { FILES } from '../../sidecar/evidence/layout.js';
import { FILE_HEADER_BYTES } from '../../sidecar/formats/packets/pcap.js';
import { Volume } from '../../test/fixtures/evidence.js';
import { auditProcess, KALI, pcapFile } from '../../test/fixtures/kernel-records.js';
import { clientHello, connection, inTurn, lookup, reply, RESOLVER, serverHello } from '../../test/fixtures/wire.js';
import { below, host, path, pick, some, word } from './seeded.mjs';

const [SESSION, PID] = ['web', 1000];
const PACKETS_OF_A_TOOL = 5000;
const GAP_MS = 2;
const EINPROGRESS = -115;

let lastPort = 0;
const newEnd = () => [KALI, 32_768 + (++lastPort % 28_000)];
/** Ports come round again, and only new sequence numbers tell such a connection from packets that are sent twice. */
const endsOf = (server) => ({ client: newEnd(), server, starts: [below(2 ** 31), below(2 ** 31)] });
const request = (name) =>
  `GET ${path()} HTTP/1.1\r\nHost: ${name}\r\nUser-Agent: gobuster/3.6\r\nAccept-Encoding: gzip\r\n\r\n`;
const response = () => reply(pick([200, 301, 403, 404, 404, 404]), some(1 + below(40), word, ' '));

function browse(time, server, name, count) {
  const messages = Array.from({ length: count }, () => [request(name), response()]).flat();
  return { count, packets: connection(time, inTurn(...messages), endsOf(server)) };
}

/** Each makes one flow, and says how many exchanges it has. */
const TOOLS = [
  { program: 'gobuster', kind: 'http', port: 80, flow: (...to) => browse(...to, 1 + below(40)) },
  { program: 'ffuf', kind: 'http', port: 8080, flow: (...to) => browse(...to, 1 + below(10)) },
  { program: 'nikto', kind: 'http', port: 80, flow: (...to) => browse(...to, 1) },
  {
    program: 'dnsrecon',
    kind: 'dns',
    port: 53,
    flow(time, server, domain) {
      const [name, isKnown] = [`${word()}.${domain}`, below(10) === 0];
      const options = { id: below(65_536), port: newEnd()[1], server, code: isKnown ? 0 : 3 };
      return { count: 1, packets: lookup(time, name, isKnown ? [[name, 'A', host()]] : [], options) };
    },
  },
  {
    program: 'sslscan',
    kind: 'tls',
    port: 443,
    flow(time, server, name) {
      const turns = inTurn(clientHello(name, { padding: 300 }), serverHello);
      return { count: 1, packets: connection(time, turns, endsOf(server)) };
    },
  },
];

const [folder, wanted] = process.argv.slice(2);
const recording = new Volume(folder).open({ session: SESSION, auditSession: PID, command: 'sh enumerate.sh' });
const shell = auditProcess({ ses: PID, pid: PID });
const counts = { dns: 0, http: 0, tls: 0 };
const start = Math.ceil(recording.now);
let time = start;
recording.append(FILES.audit, shell.login(time) + shell.exec(time, ['sh', 'enumerate.sh']));
for (let turn = 0, written = 0; written < Number(wanted); turn++) {
  const { program, kind, port, flow } = TOOLS[turn % TOOLS.length];
  const [server, name] = [[kind === 'dns' ? RESOLVER : host(), port], `${word()}.lab`];
  const tool = auditProcess({ ses: PID, pid: PID + 1 + turn, ppid: PID });
  const [calls, packets] = [[tool.exec((time += GAP_MS), [program, name])], []];
  while (packets.length < PACKETS_OF_A_TOOL) {
    const made = flow((time += GAP_MS), server, name);
    calls.push(tool.socket(time, kind === 'dns' ? 'udp' : 'tcp'));
    calls.push(tool.connect(time, ...server, kind === 'dns' ? 0 : EINPROGRESS));
    packets.push(...made.packets);
    counts[kind] += made.count;
  }
  recording.append(FILES.audit, calls.join('')).append(FILES.pcap, pcapFile(packets).subarray(FILE_HEADER_BYTES));
  written += packets.length;
}
recording.terminal([['O', 'done\n', time + GAP_MS - start]]);
recording.checkpoint().seal();
console.log(JSON.stringify({ pcap: join(folder, 'run1', SESSION, FILES.pcap), counts }));
