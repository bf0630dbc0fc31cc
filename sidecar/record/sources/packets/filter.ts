import { ETHER, IP } from '../../../formats/packets/headers.js';
import { ARPHRD_LOOPBACK, PACKET_OUTGOING } from '../../../formats/packets/links.js';
import { SNAPSHOT_LENGTH } from '../../../formats/packets/pcap.js';

/** What tcpdump leaves to `SshdWatch`: TCP on the port of Kali's own sshd, but for SYN, FIN and RST. */
export function captureFilter(sshPort: number): string {
  const ownSshd = `((inbound and tcp dst port ${sshPort}) or (outbound and tcp src port ${sshPort}))`;
  const plainData = '((ip and tcp[13] & 7 == 0) or (ip6 and ip6[53] & 7 == 0))';
  return `not (${ownSshd} and ${plainData})`;
}

type Label = 'accept' | 'reject' | 'next' | `to-${string}`;
type Step = [code: number, operand: number, ifTrue?: Label, ifFalse?: Label] | Label;

// Classic BPF, from linux/filter.h.
const LOAD = { word: 0x20, half: 0x28, byte: 0x30, halfAtX: 0x48, length: 0x80, stored: 0x60, headerLengthToX: 0xb1 };
const JUMP = { equal: 0x15, atLeast: 0x35, atLeastX: 0x3d, anyBit: 0x45 };
const [SET_X, STORE, ADD, SUBTRACT_X, X_TO_A, A_TO_X, RETURN] = [0x01, 0x02, 0x04, 0x1c, 0x87, 0x07, 0x06];
const FIELD = { protocol: 0xfffff000, packetType: 0xfffff004, deviceType: 0xfffff01c };

/** A client's end of a connection to sshd: its port, and the last 32 bits of its address. */
export interface Client {
  port: number;
  addressTail: number;
}

function assemble(steps: Step[]): Buffer {
  const places = new Map<Label, number>();
  const code = steps.flatMap((step, index) => {
    if (typeof step !== 'string') return [step];
    places.set(step, index - places.size);
    return [];
  });
  const program = Buffer.alloc(8 * code.length);
  code.forEach(([operation, operand, ...labels], index) => {
    program.writeUInt16LE(operation, 8 * index);
    labels.forEach((label = 'next', which) =>
      program.writeUInt8(label === 'next' ? 0 : places.get(label)! - index - 1, 8 * index + 2 + which),
    );
    program.writeUInt32LE(operand >>> 0, 8 * index + 4);
  });
  return program;
}

/**
 * Steps that find the TCP header of an unfragmented packet or a first fragment. They leave its offset in X, the port at
 * `portAt` in A, and the end of the client's address in slot 0.
 */
function transport(way: string, clientAt: { ipv4: number; ipv6: number }, portAt: number): Step[] {
  return [
    [LOAD.half, FIELD.protocol],
    [JUMP.equal, ETHER.ipv6, `to-6${way}`],
    [JUMP.equal, ETHER.ipv4, 'next', 'reject'],
    [LOAD.length, 0],
    [JUMP.atLeast, 10, 'next', 'accept'],
    [LOAD.byte, 9],
    [JUMP.equal, IP.tcp, 'next', 'reject'],
    [LOAD.half, 6],
    [JUMP.anyBit, 0x1fff, 'reject'],
    [LOAD.length, 0],
    [JUMP.atLeast, 20, 'next', 'accept'],
    [LOAD.word, clientAt.ipv4],
    [LOAD.headerLengthToX, 0],
    [JUMP.atLeast, 0, `to-tcp${way}`],
    `to-6${way}`,
    [LOAD.length, 0],
    [JUMP.atLeast, 7, 'next', 'accept'],
    [LOAD.byte, 6],
    [JUMP.equal, IP.tcp, 'next', 'reject'],
    [LOAD.length, 0],
    [JUMP.atLeast, 40, 'next', 'accept'],
    [LOAD.word, clientAt.ipv6],
    [SET_X, 40],
    `to-tcp${way}`,
    [STORE, 0],
    // A load past a packet's end makes a filter refuse it, so tcpdump's never passes one that ends before the port.
    [X_TO_A, 0],
    [STORE, 1],
    [ADD, portAt + 2],
    [A_TO_X, 0],
    [LOAD.length, 0],
    [JUMP.atLeastX, 0, 'next', 'accept'],
    [LOAD.stored, 1],
    [A_TO_X, 0],
    [LOAD.halfAtX, portAt],
  ];
}

/**
 * The filter for `SshdWatch`'s socket. It accepts all that `captureFilter` leaves out, and that port's SYN, FIN and
 * RST, but not the data of these clients.
 */
export function watchProgram(sshPort: number, clients: Client[]): Buffer {
  const known = clients.flatMap(({ port, addressTail }, index): Step[] => [
    [LOAD.stored, 1],
    [JUMP.equal, port, 'next', `to-${index}`],
    [LOAD.stored, 0],
    [JUMP.equal, addressTail, 'next', `to-${index}`],
    [RETURN, 0],
    `to-${index}`,
  ]);
  return assemble([
    // The kernel refuses a program that may load a slot before storing it, and its check assumes that a return can fall
    // through.
    [STORE, 0],
    [LOAD.half, FIELD.packetType],
    [JUMP.equal, PACKET_OUTGOING, 'next', 'to-in'],
    // Loopback shows each packet twice.
    [LOAD.half, FIELD.deviceType],
    [JUMP.equal, ARPHRD_LOOPBACK, 'reject'],
    ...transport('out', { ipv4: 16, ipv6: 36 }, 0),
    [JUMP.equal, sshPort, 'next', 'reject'],
    [JUMP.atLeast, 0, 'to-outgoing'],
    'to-in',
    ...transport('in', { ipv4: 12, ipv6: 20 }, 2),
    [JUMP.equal, sshPort, 'next', 'reject'],
    [JUMP.atLeast, 0, 'to-incoming'],
    'accept',
    [RETURN, SNAPSHOT_LENGTH],
    'reject',
    [RETURN, 0],
    ...(['outgoing', 'incoming'] as const).flatMap((way): Step[] => [
      `to-${way}`,
      [LOAD.length, 0],
      [SUBTRACT_X, 0],
      [JUMP.atLeast, 14, 'next', 'to-keep'],
      [LOAD.halfAtX, 12],
      [JUMP.anyBit, 7, 'to-keep'],
      [LOAD.halfAtX, way === 'outgoing' ? 2 : 0],
      [JUMP.atLeast, 0, 'to-clients'],
    ]),
    'to-keep',
    [RETURN, SNAPSHOT_LENGTH],
    'to-clients',
    [STORE, 1],
    ...known,
    [RETURN, SNAPSHOT_LENGTH],
  ]);
}
