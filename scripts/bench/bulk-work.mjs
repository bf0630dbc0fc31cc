// The commands that make most of an engagement's audit events and packets.
import { auditProcess, TCP, tcpExchange } from '../../test/fixtures/kernel-records.js';
import {
  clientHello,
  connection,
  get,
  inTurn,
  lookup,
  reply,
  RESOLVER,
  serverHello,
} from '../../test/fixtures/wire.js';
import { host, path, pick, skewedShares, word } from './seeded.mjs';

const [OPENAT, UNLINKAT, UTIMENSAT, AT_FDCWD] = [257, 263, 280, 'ffffff9c'];
const EINPROGRESS = -115;
const MS_PER_UNIT = 1;
const FILES_IN_A_FOLDER = 40;
const PAYLOAD = 'x'.repeat(1400);

const each = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const timed = (at, count, make) => each(count, (index) => make(at + index * MS_PER_UNIT, index));

let lastInode = 10_000;
/** The PATH items of a file in each unit. */
function tree(count, role) {
  const root = `/tmp/${word()}`;
  const folders = each(Math.ceil(count / FILES_IN_A_FOLDER), () => [
    `${root}/${word()}/${word()}/`,
    'PARENT',
    ++lastInode,
  ]);
  const items = (index) => {
    const folder = folders[Math.floor(index / FILES_IN_A_FOLDER)];
    return [folder, [`${folder[0]}${word()}-${index}.${pick(['c', 'h', 'py'])}`, role, ++lastInode]];
  };
  return { root, items };
}

export const createFile = (process, time, paths = tree(1, 'CREATE').items(0)) =>
  process.call(time, OPENAT, 'aptl_fs', { exit: 4, args: [AT_FDCWD, 0, '809c1'], paths });

/** A socket and a connect in each unit. */
const connects =
  (count, kind, endOf) =>
  ({ process, at }) =>
    timed(
      at,
      count,
      (time, index) =>
        process.socket(time, kind) + process.connect(time, ...endOf(index), kind === 'udp' ? 0 : EINPROGRESS),
    ).join('');

/** `units` is how many a run has for each of its steps. */
const KINDS = [
  {
    units: 25,
    work(count) {
      const { root, items } = tree(count, 'CREATE');
      const extract = (process, time, index) =>
        createFile(process, time, items(index)) + process.call(time, UTIMENSAT, 'aptl_fs', { args: [4] });
      return {
        argv: ['tar', 'xPf', `${root}.tar`],
        calls: ({ process, at }) => timed(at, count, (time, index) => extract(process, time, index)).join(''),
      };
    },
  },
  {
    units: 22,
    work(count) {
      const { root, items } = tree(count, 'DELETE');
      const remove = (process, time, index) =>
        process.call(time, UNLINKAT, 'aptl_fs', { args: [AT_FDCWD], paths: items(index) });
      return {
        argv: ['rm', '-r', root],
        calls: ({ process, at }) => timed(at, count, (time, index) => remove(process, time, index)).join(''),
      };
    },
  },
  {
    units: 30,
    work(count, { newEnd }) {
      const peer = host();
      const endOf = (index) => [peer, 1 + (index % 65_535)];
      const probe = (time, index) => {
        const [from, to] = [newEnd(), endOf(index)];
        return [
          { time, from, to, flags: TCP.syn, serial: index },
          { time: time + 0.1, from: to, to: from, flags: TCP.reset, acknowledged: index + 1 },
        ];
      };
      return {
        argv: ['nmap', '-sT', '-p', `1-${count}`, peer],
        calls: connects(count, 'tcp', endOf),
        packets: (at) => timed(at, count, probe).flat(),
      };
    },
  },
  {
    units: 15,
    work: (count, { newPid }) => ({
      argv: ['xargs', '-n1', '-a', path(), 'grep', '-c', word()],
      calls: ({ process, at, ses, pid, fork }) =>
        timed(at, count, (time) => {
          const child = { ses, pid: newPid(), ppid: pid };
          return fork(process, time, child, 'grep', 0) + auditProcess(child).exec(time, ['grep', '-c', 'key', path()]);
        }).join(''),
    }),
  },
  {
    units: 12,
    work(count, { newEnd }) {
      const peer = host();
      const ask = (time) => tcpExchange(time, newEnd(), [peer, 80], get(path(), peer), reply(pick([200, 404]), word()));
      return {
        argv: ['gobuster', 'dir', '-u', `http://${peer}/`, '-w', path()],
        calls: connects(count, 'tcp', () => [peer, 80]),
        packets: (at) => timed(at, count, ask).flat(),
      };
    },
  },
  {
    units: 4,
    work(count, { newEnd }) {
      const domain = `${word()}.lab`;
      const ask = (time, id, name = `${word()}.${domain}`) =>
        lookup(time, name, id % 20 ? [] : [[name, 'A', host()]], { id, port: newEnd()[1], code: id % 20 ? 3 : 0 });
      return {
        argv: ['dnsrecon', '-t', 'brt', '-d', domain],
        calls: connects(count, 'udp', () => [RESOLVER, 53]),
        packets: (at) => timed(at, count, ask).flat(),
      };
    },
  },
  {
    units: 2,
    work(count, { newEnd }) {
      const [server, name] = [[host(), 443], `${word()}.lab`];
      const greet = (time) => connection(time, inTurn(clientHello(name), serverHello), { client: newEnd(), server });
      return {
        argv: ['sslscan', name],
        calls: connects(count, 'tcp', () => server),
        packets: (at) => timed(at, count, greet).flat(),
      };
    },
  },
  {
    units: 23,
    work(count, { newEnd }) {
      const [server, file] = [[host(), 80], path()];
      const head = `HTTP/1.1 200 OK\r\nContent-Length: ${count * PAYLOAD.length}\r\n\r\n`;
      const body = each(count, () => [
        [1, PAYLOAD],
        [0, ''],
      ]).flat();
      return {
        argv: ['wget', '-q', `http://${server[0]}${file}`],
        calls: connects(1, 'tcp', () => server),
        packets: (at) => connection(at, [...inTurn(get(file, server[0]), head), ...body], { client: newEnd(), server }),
      };
    },
  },
];

/** The work of each sixth of `steps`, and holes for the others. */
export function bulkWork(steps, lab) {
  const works = [];
  const rounds = Math.floor(steps / 6 / KINDS.length);
  for (const [turn, { units, work }] of KINDS.entries()) {
    for (const [round, share] of skewedShares(rounds, 3).entries()) {
      const count = Math.ceil(share * units * steps);
      works[6 * (round * KINDS.length + turn) + 1] = {
        lastsMs: count * MS_PER_UNIT,
        packets: () => [],
        ...work(count, lab),
      };
    }
  }
  return works;
}
