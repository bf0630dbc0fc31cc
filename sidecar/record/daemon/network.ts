import { statSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { networkNamespace } from '../../channel/protocol/announce.js';
import type { Cause } from '../sources/state.js';

const STRANDED: Cause = {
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
  private stranded = false;
  private kaliStart = lastStartOfKali();

  /** A new Kali cannot reach an abstract socket in the old namespace, so with one, Docker's own trace must do. */
  constructor(
    private readonly socketIsAbstract: boolean,
    private readonly events: { changed(cause: Cause | undefined): void; rejoin(): void },
  ) {}

  check(): void {
    // Read before the interfaces, which a restart removes before it writes the file.
    const kaliStart = this.socketIsAbstract ? lastStartOfKali() : this.kaliStart;
    const connected = isConnected();
    this.wasConnected ||= connected;
    this.setStranded(this.wasConnected && !connected);
    if (this.stranded && kaliStart !== this.kaliStart) this.events.rejoin();
    this.kaliStart = kaliStart;
  }

  /**
   * Docker stops retrying if the join fails, so the sidecar exits only when a new Kali has spoken. Anyone in Kali can
   * claim that, so it counts only while this namespace is really cut off.
   */
  announced(network: number): void {
    if (network === networkNamespace() || isConnected()) return;
    this.wasConnected = true;
    this.setStranded(true);
    this.events.rejoin();
  }

  private setStranded(stranded: boolean): void {
    if (stranded !== this.stranded) this.events.changed(stranded ? STRANDED : undefined);
    this.stranded = stranded;
  }
}
