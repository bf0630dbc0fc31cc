import { statSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { networkNamespace } from '../../channel/protocol/announce.js';
import type { Cause } from '../sources/state.js';

const KALI_GONE: Cause = {
  reason: 'kali-gone',
  detail: 'Kali has left this network namespace: the sidecar rejoins once Kali is running again',
};

const isConnected = (): boolean =>
  Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ internal }) => !internal));

/** Docker gives the sidecar Kali's own /etc/hostname, and writes it again in place each time that it starts Kali. */
const lastStartOfKali = (): number | undefined => statSync('/etc/hostname', { throwIfNoEntry: false })?.mtimeMs;

/** When Docker restarts Kali it makes a new network namespace, and leaves the sidecar in the old one, with only loopback. */
export class NetworkWatch {
  private wasConnected = isConnected();
  private isCutOff = false;
  private kaliStart = lastStartOfKali();

  /** A new Kali cannot announce itself to an abstract socket in the old namespace, so /etc/hostname is watched instead. */
  constructor(
    private readonly socketIsAbstract: boolean,
    private readonly events: { changed(cause: Cause | undefined): void; rejoin(): void },
  ) {}

  check(): void {
    // Read before the interfaces, which a restart removes before it writes the file.
    const kaliStart = this.socketIsAbstract ? lastStartOfKali() : this.kaliStart;
    const connected = isConnected();
    this.wasConnected ||= connected;
    this.setCutOff(this.wasConnected && !connected);
    if (this.isCutOff && kaliStart !== this.kaliStart) this.events.rejoin();
    this.kaliStart = kaliStart;
  }

  /**
   * Docker gives up restarting a sidecar whose Kali is not running, so the sidecar exits only once a new Kali has
   * announced itself. Anyone in Kali can send that frame, so it counts only while this namespace is really cut off.
   */
  announced(network: number): void {
    if (network === networkNamespace() || isConnected()) return;
    this.wasConnected = true;
    this.setCutOff(true);
    this.events.rejoin();
  }

  private setCutOff(isCutOff: boolean): void {
    if (isCutOff !== this.isCutOff) this.events.changed(isCutOff ? KALI_GONE : undefined);
    this.isCutOff = isCutOff;
  }
}
