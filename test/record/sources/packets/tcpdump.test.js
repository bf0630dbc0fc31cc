import t from 'tap';
import { causeOf } from '../../../../sidecar/record/sources/packets/tcpdump.js';

const DENIED = "tcpdump: any: You don't have permission to";
const CASES = [
  [`${DENIED} capture on that device\n(socket: Operation not permitted)`, {}, 'no-permission'],
  [
    `${DENIED} perform this capture on that device\n(Attempt to create packet socket failed - CAP_NET_RAW may be required)`,
    {},
    'no-permission',
  ],
  ["tcpdump: Couldn't change to 'root' uid=0 gid=0: Operation not permitted", {}, 'no-permission'],
  ['', { code: 'EPERM' }, 'no-permission'],
  ['', { code: 'ENOENT' }, 'no-tcpdump'],
  ['tcpdump: any: socket: Address family not supported by protocol', {}, 'no-packet-socket'],
  ["tcpdump: any: can't mmap rx ring: Cannot allocate memory", {}, 'no-packet-ring'],
  ['tcpdump: pcap_loop: The interface disappeared', {}, 'tcpdump-exited'],
  ['tcpdump: a warning about permissions', { signal: 'SIGKILL' }, 'tcpdump-exited'],
];

t.test("each version's words give the same cause, which holds none of them", async (t) => {
  for (const [said, how, reason] of CASES) {
    t.match(causeOf(said, how), { reason }, said);
    t.notMatch(causeOf(said, how).detail, /tcpdump:|interface/);
  }
});
