import { writeFileSync } from 'node:fs';
import { execaSync } from 'execa';
import { unlessMissing } from '../../base/errors.js';
import { createNetworkNamespace, inNamespace } from '../../linux/namespaces.js';
import { rootProgram } from './root.js';

/** Descriptors of network namespaces. Nothing else holds them, so they end with the lab. */
export type Network = Record<'kali' | 'target' | 'client' | 'witness', number>;

interface End {
  device: string;
  mac: string;
  ipv4: string;
  ipv6: string;
}

const end = (device: string, subnet: number, host: number): End => ({
  device,
  mac: `02:00:ac:1e:0${subnet}:${host}`,
  ipv4: `172.30.${subnet}.${host}`,
  ipv6: `fd00:a971:${subnet}::${host}`,
});
const LINKS = {
  target: { kali: end('eth0', 1, 10), peer: end('eth0', 1, 20) },
  client: { kali: end('eth1', 2, 10), peer: end('eth0', 2, 20) },
};

/** Where the client's namespace reaches Kali's sshd. */
export const KALI_ADDRESS = LINKS.client.kali.ipv4;

export const TARGET_ADDRESS = LINKS.target.peer.ipv4;

/** The target has this address too, and no name for it. The demo leaves it out of its scope. */
export const SECOND_TARGET_ADDRESS = '172.30.1.21';

export const HOSTS = `127.0.0.1 localhost
::1 localhost ip6-localhost
${LINKS.target.kali.ipv4} kali
${LINKS.target.kali.ipv6} kali6
${TARGET_ADDRESS} target
${LINKS.target.peer.ipv6} target6
`;

const SYSCTLS = {
  // As in Docker.
  'ipv4/ip_unprivileged_port_start': '0',
  'ipv4/ping_group_range': '0 2147483647',
  // An idle lab sends nothing, so that a session's pcap holds only what was done.
  'ipv6/conf/default/accept_dad': '0',
  'ipv6/conf/default/router_solicitations': '0',
  'ipv6/conf/default/mldv2_unsolicited_report_interval': '1',
};

export const namespacePath = (fd: number): string => `/proc/${process.pid}/fd/${fd}`;

/** Joins Kali to the target and to the SSH client, each by a veth pair. The host's network is not touched. */
export function createNetwork(root: string): Network {
  const network = {
    kali: createQuietNamespace(),
    target: createQuietNamespace(),
    client: createQuietNamespace(),
    witness: createQuietNamespace(),
  };
  const [loader, ...ip] = rootProgram(root, 'usr/bin/ip');
  const configure = (fd: number, commands: string[]) =>
    inNamespace('net', fd, () => execaSync(loader, [...ip, '-batch', '-'], { input: commands.join('\n') }));
  const join = (name: keyof typeof LINKS): string[] => {
    const { kali, peer } = LINKS[name];
    const other = `${peer.device} address ${peer.mac} netns ${namespacePath(network[name])}`;
    return [`link add ${kali.device} address ${kali.mac} type veth peer name ${other}`, ...bringUp(kali, peer)];
  };
  const { target, client } = LINKS;
  configure(network.kali, [
    ...join('target'),
    ...join('client'),
    neighbour(SECOND_TARGET_ADDRESS, target.kali, target.peer),
  ]);
  configure(network.target, [
    ...bringUp(target.peer, target.kali),
    `address add ${SECOND_TARGET_ADDRESS}/24 dev ${target.peer.device}`,
  ]);
  configure(network.client, bringUp(client.peer, client.kali));
  return network;
}

function createQuietNamespace(): number {
  const fd = createNetworkNamespace();
  inNamespace('net', fd, () => {
    for (const [name, value] of Object.entries(SYSCTLS))
      unlessMissing(() => writeFileSync(`/proc/sys/net/${name}`, value));
  });
  return fd;
}

const neighbour = (ip: string, own: End, other: End): string =>
  `neighbour add ${ip} lladdr ${other.mac} dev ${own.device} nud permanent`;

const bringUp = (own: End, other: End): string[] => [
  'link set lo up',
  `link set ${own.device} addrgenmode none`,
  `link set ${own.device} up`,
  `address add ${own.ipv4}/24 dev ${own.device}`,
  `address add ${own.ipv6}/64 dev ${own.device}`,
  ...[other.ipv4, other.ipv6].map((ip) => neighbour(ip, own, other)),
];
